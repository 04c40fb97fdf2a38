"""Training on samples that are drawn afresh, so that none is stored and none is learnt by heart."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DistributedSampler

from faceproof.training.cache import Arrays

# Gives the prepared samples of one draw, each with its `label`. It runs in the loader's workers,
# and depends on nothing but the draw's number.
Drawer = Callable[[int], list[Arrays]]


@dataclass(frozen=True)
class StreamedSet:
    """An epoch of `samples` fresh samples, `per_step` of them to an item."""

    draw: Drawer
    samples: int
    per_step: int

    def __len__(self) -> int:
        return max(self.samples // self.per_step, 1)

    def __getitem__(self, step: int) -> Arrays:
        draws = map(self.draw, count(step * self.per_step))
        samples = list(islice(chain.from_iterable(draws), self.per_step))
        return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


class OnwardSampler(DistributedSampler):
    """Each epoch goes on from where the last one ended."""

    def __iter__(self) -> Iterator[int]:
        return (self.epoch * len(self.dataset) + step for step in super().__iter__())


class ReplayMemory:
    """The latest samples, on the training device. A GPU learns quicker than cores can draw."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.seen = capacity, 0
        self.arrays: dict[str, Tensor] = {}

    def topped_up(self, fresh: dict[str, Tensor], size: int) -> dict[str, Tensor]:
        """Remember `fresh`, and return it with earlier samples, `size` in all."""
        labels = fresh["label"]
        new = torch.arange(self.seen, self.seen + len(labels), device=labels.device) % self.capacity
        self.seen += len(labels)
        old = torch.randint(min(self.seen, self.capacity), (size - len(new),), device=new.device)
        for name, values in fresh.items():
            if name not in self.arrays:
                self.arrays[name] = values.new_empty((self.capacity, *values.shape[1:]))
            self.arrays[name][new] = values
        rows = torch.cat([new, old])
        return {name: values[rows] for name, values in self.arrays.items()}


@contextmanager
def opencv_on_one_thread() -> Iterator[None]:
    """A worker that is forked while OpenCV has threads waits for them for ever."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def use_one_thread(worker: int) -> None:
    cv2.setNumThreads(1)
