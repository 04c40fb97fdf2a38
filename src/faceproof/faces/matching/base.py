"""What every matcher provides. A high similarity means the same person."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from faceproof.errors import FaceproofError
from faceproof.media.images import read_image
from faceproof.types import Box, Face, Floats, Pixels

Mask = NDArray[np.bool_]
Metric = Literal["cosine", "euclidean"]

# Room on each side of a face that is cut out, in face sizes, for another system's own detector.
CUT_MARGIN = 0.35


class SampleError(FaceproofError):
    """A matcher failed on one picture or pair. The others can still be processed."""


@dataclass(frozen=True)
class ListedPicture:
    """`name` is the path as its manifest writes it. `box` singles out one of several faces."""

    path: Path
    name: str = ""
    box: Box | None = None

    def pixels(self) -> Pixels:
        """The upright picture, cut down to the surroundings of `box` if there is one."""
        rgb = read_image(self.path)
        if self.box is None:
            return rgb
        corners = np.reshape(self.box, (2, 2))
        margin = CUT_MARGIN * (corners[1] - corners[0])
        (left, top), (right, bottom) = (corners + np.stack([-margin, margin])).clip(0).astype(int)
        return np.ascontiguousarray(rgb[top:bottom, left:right])


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Similarities, references by probes. Those that failed are NaN, and counted by cause."""

    similarity: Floats
    failures: Counter[str] = field(default_factory=Counter)


class Matcher:
    name: str
    # False where the results are given, so that the pictures need not exist.
    reads_pictures = True
    # How templates are compared, where they are embeddings.
    metric: Metric | None = "cosine"
    # True where the system's own scores are distances, which `compare` negates.
    gives_distances = False

    def template(self, picture: ListedPicture) -> Any:
        """What `compare` needs of a picture. `SampleError` is a failure to acquire."""
        return picture

    def compare(
        self, references: Sequence[Any], probes: Sequence[Any], wanted: Mask
    ) -> Comparisons:
        """Compare templates. Only the cells that `wanted` marks need hold a similarity."""
        return Comparisons(self.similarity(np.asarray(references), np.asarray(probes)))

    def similarity(self, references: Floats, probes: Floats) -> Floats:
        """The cosine, or one minus the distance, of each embedding with each of the others."""
        references, probes = np.asarray(references, float), np.asarray(probes, float)
        products = references @ probes.T
        first, second = np.vecdot(references, references)[:, None], np.vecdot(probes, probes)
        if self.metric == "cosine":
            return products / np.sqrt(first * second)
        return 1 - np.sqrt(np.maximum(first + second - 2 * products, 0))

    def close(self) -> None:
        """Stop any process and delete any file that the matcher made."""


class MeshMatcher(Matcher, ABC):
    """A network that faceproof runs itself, on a chip aligned by the mesh."""

    @abstractmethod
    def embed(self, rgb: Pixels, face: Face) -> Floats: ...


class EmbeddingCheck:
    """Accepts another system's embeddings only if they can be compared with each other."""

    def __init__(self) -> None:
        self._size = 0

    def __call__(self, values: Any) -> Floats:
        try:
            vector = np.asarray(values, float).squeeze()
        except (TypeError, ValueError):
            raise SampleError("the embedding is not a list of numbers") from None
        if vector.ndim != 1 or vector.size < 2 or not np.isfinite(vector).all() or not vector.any():
            raise SampleError("an embedding is two or more finite numbers, not all zero")
        self._size = self._size or vector.size
        if vector.size != self._size:
            raise SampleError(f"the embedding has {vector.size} numbers, not {self._size}")
        return vector


def compare_each(
    score: Callable[[Any, Any], Any], references: Sequence[Any], probes: Sequence[Any], wanted: Mask
) -> Comparisons:
    """For a system that scores one pair at a time. A failure costs only that pair."""
    result = Comparisons(np.full(wanted.shape, np.nan))
    for row, column in np.argwhere(wanted):
        try:
            result.similarity[row, column] = _finite(score(references[row], probes[column]))
        except SampleError as error:
            result.failures[str(error)] += 1
    return result


def _finite(score: Any) -> float:
    try:
        if np.isfinite(value := np.asarray(score, float).item()):
            return value
    except (TypeError, ValueError):
        pass
    raise SampleError(f"the score {str(score)[:60]!r} is not one finite number")
