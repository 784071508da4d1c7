"""For each eyewear label, how many photos of a folder come back with no pixel changed."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.photos.listing import list_photos
from dl2g_plugin.photos.portraits import read_labels
from dl2g_plugin.photos.reading import read_photo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("--labels", action="append", required=True)
    parser.add_argument("--model", default="dl2g-small")
    args = parser.parse_args()

    pipeline, labels = DL2GPipeline.from_pretrained(args.model), read_labels(args.labels)
    outcomes: Counter[tuple[str, bool]] = Counter()
    for path in list_photos(args.faces):
        photo = read_photo(path).view
        result = pipeline(photo, generator=torch.Generator().manual_seed(0)).images[0]
        outcomes[labels[path.name], np.array_equal(result, photo)] += 1
    for label in sorted({label for label, _ in outcomes}):
        print(f"{label}: {outcomes[label, True]} of {outcomes[label, True] + outcomes[label, False]} untouched")


if __name__ == "__main__":
    main()
