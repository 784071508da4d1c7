from functools import partial
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN
from skimage import data

from dl2g_plugin.imaging import faces
from dl2g_plugin.imaging.band import transform
from dl2g_plugin.imaging.faces import find_eyes

TRUE_EYES = np.array([[107, 101], [150, 103]])


@pytest.mark.parametrize(("zoom", "degrees"), [(0.5, 0), (1, 0), (1, 25), (1, -25), (9, 0)])
def test_eyes_are_found_at_any_size_and_tilt(face, zoom, degrees):
    matrix = cv2.getRotationMatrix2D((128, 128), degrees, 1) * zoom
    (eyes,) = find_eyes(cv2.warpAffine(face, matrix, (round(256 * zoom),) * 2))
    np.testing.assert_allclose(eyes, transform(matrix, TRUE_EYES), atol=5 * zoom)


def test_each_face_of_a_group_is_found_once(face):
    assert len(find_eyes(np.tile(face[30:190, 50:210], (2, 3, 1)))) == 6


def test_the_cascade_finds_what_the_librarys_own_does(face):
    photo = np.hstack([data.astronaut(), np.vstack([face[:, 100:], face[:, 155::-1]])])  # One is cut by the edge.
    with patch("torch.load", partial(torch.load, weights_only=False)):
        theirs = MTCNN(min_face_size=40, thresholds=[0.6, 0.7, 0.85])
    _, _, expected = theirs.detect(photo, landmarks=True)
    found = faces._detector()(photo, 40)
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected.astype(float), axis=0), atol=0.01)


def test_a_face_that_fills_the_frame_is_found(face):
    assert len(find_eyes(cv2.resize(face[78:160, 88:170], (600, 600)))) == 1


@pytest.mark.parametrize("shape", [(1, 1), (5, 5000), (39, 40), (40, 40), (41, 300), (200, 200)])
def test_nothing_is_found_in_a_blank(shape):
    assert find_eyes(np.zeros((*shape, 3), np.uint8)) == []


def test_the_first_search_leaves_the_random_state_alone(face):
    faces._detector.cache_clear()
    state = torch.get_rng_state()
    find_eyes(face)
    assert torch.equal(torch.get_rng_state(), state)
