"""A system's results from a file: its scores for pairs of pictures, or its embeddings."""

import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from sys import intern
from typing import Any, get_args

import numpy as np

from faceproof.errors import InputError
from faceproof.faces.matching.base import (
    Comparisons,
    EmbeddingCheck,
    ListedPicture,
    Mask,
    Matcher,
    Metric,
    SampleError,
)
from faceproof.files import replacing
from faceproof.outputs import OutputKind
from faceproof.tables.cells import cell_text
from faceproof.tables.numbers import NumberColumn
from faceproof.tables.read import open_table
from faceproof.types import Floats

SCORE_COLUMNS = ("score", "similarity", "distance")


def read_scores(path: Path, columns: Sequence[str]) -> tuple[list[list[str]], Floats, bool]:
    """The text `columns` of a score table, its similarities, and if they are negated distances."""
    table = open_table(path, [*columns, *SCORE_COLUMNS])
    indices = [table.require(column) for column in columns]
    score = table.require(*SCORE_COLUMNS)
    texts: list[list[str]] = [[] for _ in columns]
    numbers = NumberColumn(path, "score", nan_is_empty=True)
    for lines, cells in table.blocks(len(table.header), max(indices) + 1):
        numbers.add(lines, cells[score])
        for text, index in zip(texts, indices, strict=True):
            text.extend(intern(cell_text(cell)) for cell in cells[index])
    is_distance = score == table.find("distance")
    return texts, numbers.finish() * (-1 if is_distance else 1), is_distance


class _PrecomputedMatcher(Matcher):
    """A file names pictures as their manifest does, or by paths from its own folder."""

    reads_pictures = False

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self.name = path.stem
        self._by_name = {name: index for index, name in enumerate(names)}
        self._by_path = {
            (path.parent / name.replace("\\", "/")).resolve(): index
            for name, index in self._by_name.items()
        }

    def _index(self, picture: ListedPicture) -> int:
        index = self._by_path.get(picture.path, self._by_name.get(picture.name))
        if index is None:
            raise SampleError("the picture is not in the file")
        return index


class StoredScores(_PrecomputedMatcher):
    """A table of `reference`, `probe` and `score`. A pair may be listed either way round."""

    metric = None

    def __init__(self, path: Path) -> None:
        (references, probes), scores, self.gives_distances = read_scores(
            path, ("reference", "probe")
        )
        if not scores.size:
            raise InputError(f"{path} has no scores")
        super().__init__(path, dict.fromkeys([*references, *probes]))
        rows, columns = (np.array([self._by_name[n] for n in ns]) for ns in (references, probes))
        pairs = self._pair(rows, columns)
        self._pairs, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        self._scores = scores[first]
        agree = np.isclose(self._scores[inverse], scores, equal_nan=True)
        if not agree.all():
            row = agree.argmin()
            raise InputError(f"{path} gives {references[row]} and {probes[row]} two scores")

    def template(self, picture: ListedPicture) -> int:
        return self._index(picture)

    def compare(
        self, references: Sequence[Any], probes: Sequence[Any], wanted: Mask
    ) -> Comparisons:
        rows, columns = np.asarray(references)[:, None], np.asarray(probes)
        listed, turned = self._look_up(rows, columns), self._look_up(columns, rows)
        similarity = np.where(np.isnan(listed), turned, listed)
        missing = int(np.isnan(similarity[wanted]).sum())
        return Comparisons(similarity, +Counter({"the file has no score for the pair": missing}))

    def _pair(self, references: Any, probes: Any) -> Any:
        return references * len(self._by_name) + probes

    def _look_up(self, references: Any, probes: Any) -> Floats:
        pairs = self._pair(references, probes)
        places = self._pairs.searchsorted(pairs).clip(max=self._pairs.size - 1)
        return np.where(self._pairs[places] == pairs, self._scores[places], np.nan)


class StoredEmbeddings(_PrecomputedMatcher):
    """An `.npz` file of `paths`, `embeddings` and optionally `metric`."""

    def __init__(self, path: Path) -> None:
        try:
            with np.load(path) as arrays:
                names, self._vectors = arrays["paths"].astype(str).tolist(), arrays["embeddings"]
                metric: Any = str(arrays.get("metric", "cosine"))
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            # NumPy's own message advises unpickling the file.
            raise InputError(
                f"{path} must be an .npz file of `paths` (text) and `embeddings`"
            ) from error
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if self._vectors.ndim != 2 or not len(self._vectors) == len(names) == len(set(names)):
            raise InputError(f"{path} must list each path once, with one row of `embeddings` each")
        if metric not in get_args(Metric):
            raise InputError(f"{path}: `metric` must be cosine or euclidean, got {metric!r}")
        super().__init__(path, names)
        self.metric = metric
        self._checked = EmbeddingCheck()

    def template(self, picture: ListedPicture) -> Floats:
        return self._checked(self._vectors[self._index(picture)])


def _holds_embeddings(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) == {"paths.npy", "embeddings.npy", "metric.npy"}


EMBEDDINGS_OUTPUT = OutputKind("a file of saved embeddings", _holds_embeddings)


def write_embeddings(path: Path, embeddings: dict[ListedPicture, Floats], metric: Metric) -> None:
    names = [picture.name or str(picture.path) for picture in embeddings]
    with replacing(path) as temporary:
        np.savez(temporary, paths=names, embeddings=list(embeddings.values()), metric=metric)
