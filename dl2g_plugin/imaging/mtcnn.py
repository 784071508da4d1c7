"""MTCNN's cascade (Zhang et al., 2016) on facenet-pytorch's networks.

It finds what that library's own cascade finds. That one averages the picture afresh for every scale and every
candidate, which takes longer than the networks. Here all averages come from one table of sums.
"""

import cv2
import numpy as np
import torch
from facenet_pytorch import ONet, PNet, RNet
from facenet_pytorch.models.utils.detect_face import bbreg, generateBoundingBox, nms_numpy, rerec
from torch import Tensor, nn
from torchvision.ops import nms

from dl2g_plugin.archs.checkpoint_files import packaged_weights

_CELL, _SCALE_STEP = 12, 0.709
_THRESHOLDS = (0.6, 0.7, 0.85)
_OVERLAP = 0.7
_BOXES_A_CALL = 64  # Small enough to stay in the CPU's cache.


class Cascade:
    """Proposes boxes at every scale, then sifts them twice. Boxes are left, top, right and bottom, counted from 1."""

    def __init__(self) -> None:
        self.propose, self.refine, self.locate = map(_trained, (PNet, RNet, ONet))

    @torch.no_grad()
    def __call__(self, photo: np.ndarray, smallest: int) -> np.ndarray:
        """Nx5x2: the eyes, nose and mouth corners of the faces in a uint8 RGB photo of up to 8 MP."""
        sums = cv2.integral(photo)
        boxes, (shifts,), scores = _sifted(self.refine, sums, self._proposals(sums, smallest), 24, _THRESHOLDS[1])
        kept = nms(boxes, scores, _OVERLAP)
        boxes = rerec(bbreg(boxes[kept], shifts[kept]))
        boxes, (shifts, points), scores = _sifted(self.locate, sums, boxes, 48, _THRESHOLDS[2])
        if not len(boxes):
            return np.empty((0, 5, 2))
        start, size = boxes[:, None, :2], boxes[:, None, 2:] - boxes[:, None, :2] + 1
        points = size * points.view(-1, 2, 5).mT + start - 1
        return points.numpy()[nms_numpy(bbreg(boxes, shifts).numpy(), scores.numpy(), _OVERLAP, "Min")]

    def _proposals(self, sums: np.ndarray, smallest: int) -> Tensor:
        height, width, scale, found = len(sums) - 1, sums.shape[1] - 1, _CELL / smallest, [torch.empty(0, 9)]
        while min(height, width) * scale >= _CELL:
            level = _averages(sums, np.array([[0, 0, width, height]]), int(width * scale + 1), int(height * scale + 1))
            shifts, chances = self.propose(level)
            cells, _ = generateBoundingBox(shifts, chances[:, 1], scale, _THRESHOLDS[0])
            found.append(cells[nms(cells[:, :4], cells[:, 4], 0.5)])
            scale *= _SCALE_STEP
        boxes, scores, shifts = torch.cat(found).split([4, 1, 4], 1)
        moved = boxes + shifts * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
        return rerec(moved[nms(boxes, scores[:, 0], _OVERLAP)])


def _trained(kind: type[PNet | RNet | ONet]) -> nn.Module:
    # Building a network draws random weights before loading the real ones; callers' seeds must not notice.
    with torch.random.fork_rng(devices=[]):
        network = kind(pretrained=False)
    network.load_state_dict(packaged_weights("facenet_pytorch", f"data/{kind.__name__.lower()}.pt"))
    return network.eval()


def _sifted(
    network: nn.Module, sums: np.ndarray, boxes: Tensor, side: int, threshold: float
) -> tuple[Tensor, list[Tensor], Tensor]:
    """The boxes that the network takes for faces, its other outputs for them, and their scores."""
    areas = (boxes.numpy().astype(int) - (1, 1, 0, 0)).clip(0, (sums.shape[1] - 1, len(sums) - 1) * 2)
    inside = (areas[:, 2:] > areas[:, :2]).all(1)
    # One stand-in keeps the outputs' shapes where no box is left.
    areas, boxes = areas[inside] if inside.any() else np.array([[0, 0, 1, 1]]), boxes[inside]
    batches = np.split(areas, range(_BOXES_A_CALL, len(areas), _BOXES_A_CALL))
    answers = zip(*(network(_averages(sums, batch, side, side)) for batch in batches), strict=True)
    *outputs, chances = (torch.cat(parts)[: len(boxes)] for parts in answers)
    passed = chances[:, 1] > threshold
    return boxes[passed], [output[passed] for output in outputs], chances[passed, 1]


def _averages(sums: np.ndarray, areas: np.ndarray, width: int, height: int) -> Tensor:
    """Nx3xHxW in [-1, 1]: each area (left, top, right, bottom, from 0) as adaptive average pooling resizes it."""

    def edges(start: np.ndarray, stop: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        steps = np.outer(stop - start, np.arange(count + 1))
        return start[:, None] + steps[:, :-1] // count, start[:, None] - -steps[:, 1:] // count

    left, right = (edge[:, None] for edge in edges(areas[:, 0], areas[:, 2], width))
    top, bottom = (edge[..., None] for edge in edges(areas[:, 1], areas[:, 3], height))

    def corner(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return sums.reshape(-1, 3).take(rows * sums.shape[1] + columns, axis=0)

    totals = (corner(bottom, right) - corner(bottom, left) - corner(top, right) + corner(top, left)).astype(np.float32)
    counts = (bottom - top).astype(np.float32) * (right - left).astype(np.float32)
    totals /= cv2.merge([counts.reshape(-1, width)] * 3).reshape(totals.shape)
    return torch.from_numpy(totals).sub_(127.5).div_(128).permute(0, 3, 1, 2)
