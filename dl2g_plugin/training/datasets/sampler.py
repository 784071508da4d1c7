"""Which samples each process takes at each step."""

from collections.abc import Iterator

import numpy as np


def step_batches(
    size: int, batch_size: int, steps: range, seed: int, rank: int = 0, processes: int = 1
) -> Iterator[list[tuple[int, int]]]:
    """One full batch for each of `steps`, counted from 0, out of an endless chain of shuffles of `range(size)`.

    Each item is a position in that chain and the index found there.
    A step's batch does not depend on where the run started, so a resumed run sees what an unbroken one would.
    """
    epoch, order = -1, np.empty(0, int)
    for step in steps:
        start, batch = (step * processes + rank) * batch_size, []
        for position in range(start, start + batch_size):
            if position // size != epoch:
                epoch = position // size
                order = np.random.default_rng([seed, epoch]).permutation(size)
            batch.append((position, int(order[position % size])))
        yield batch
