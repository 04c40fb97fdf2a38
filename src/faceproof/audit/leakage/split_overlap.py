"""Subjects and pictures that appear in more than one split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faceproof.datasets.manifest import Sample
from faceproof.types import Pixels

# Saving again or resizing moves no pixel of a sketch by more grey levels than this.
SAME_PICTURE_GREY_LEVELS = 6
HASH_TABLES = 12
HASH_BITS = 28
# Bounds the work where many pictures look alike, as frames of one video do.
MAX_COMPARED_PER_BUCKET = 64


@dataclass(frozen=True)
class SplitOverlap:
    """A subject, or the paths of one picture, and the splits that hold it."""

    names: list[str]
    splits: list[str]


def subjects_of(sample: Sample) -> set[str]:
    return {sample.get("subject"), sample.get("subject2")} - {""}


def subjects_across_splits(samples: Sequence[Sample]) -> list[SplitOverlap]:
    splits = defaultdict(set)
    for sample in samples:
        for subject in subjects_of(sample):
            splits[subject].add(sample.get("split"))
    return [SplitOverlap([name], sorted(s)) for name, s in sorted(splits.items()) if len(s) > 1]


def pictures_across_splits(
    samples: Sequence[Sample], sketches: Sequence[Pixels]
) -> list[SplitOverlap]:
    """Each picture that an earlier row holds in another split, even if saved again or resized."""
    pixels = np.stack(sketches).reshape(len(sketches), -1)
    splits = np.array([sample.get("split") for sample in samples])
    originals: dict[int, int] = {}
    for bucket in _alike(pixels):
        earlier: defaultdict[str, list[int]] = defaultdict(list)
        for row in bucket:
            others = [r for split, rows in earlier.items() if split != splits[row] for r in rows]
            if others and row not in originals:
                distances = np.abs(pixels[others].astype(np.int16) - pixels[row]).max(axis=1)
                if distances.min() <= SAME_PICTURE_GREY_LEVELS:
                    originals[row] = others[distances.argmin()]
            if len(earlier[splits[row]]) < MAX_COMPARED_PER_BUCKET:
                earlier[splits[row]].append(row)
    pairs = [(samples[first], samples[row]) for row, first in sorted(originals.items())]
    return [
        SplitOverlap([s.get("path") for s in two], [s.get("split") for s in two]) for two in pairs
    ]


def _alike(pixels: Pixels) -> Iterator[list[int]]:
    """Rows that may be one picture: exact copies, then those on one side of random planes."""
    yield from _buckets([row.tobytes() for row in pixels])
    centred = pixels - pixels.mean(axis=0, dtype=np.float32)
    random = np.random.default_rng(0)
    for _ in range(HASH_TABLES):
        planes = random.standard_normal((pixels.shape[1], HASH_BITS), dtype=np.float32)
        yield from _buckets([row.tobytes() for row in np.packbits(centred @ planes > 0, axis=1)])


def _buckets(keys: Sequence[bytes]) -> list[list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return [bucket for bucket in rows.values() if len(bucket) > 1]
