"""Where a source face comes from: the generator or a user's folder. Workers read it themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from faceproof.errors import InputError
from faceproof.jobs import fingerprint
from faceproof.media.images import read_image
from faceproof.synth.sources.generator import generator
from faceproof.synth.writer import source_pictures
from faceproof.types import Pixels


@dataclass(frozen=True)
class Generated:
    seed: int
    number: int

    def __str__(self) -> str:
        return f"generated {self.seed}-{self.number}"

    def read(self) -> Pixels:
        return generator().render(generator().style(self.seed, self.number))


@dataclass(frozen=True, slots=True)
class Stored:
    """`name` starts with its folder's, and holds no more of the user's path than that."""

    path: str = field(repr=False)
    name: str
    content: str

    def __str__(self) -> str:
        return self.name

    def read(self) -> Pixels:
        return read_image(self.path)


Origin = Generated | Stored


def stored_faces(folders: Sequence[Path], count: int | None, seed: int) -> list[Stored]:
    """The pictures in `folders`, or `count` of them drawn at random."""
    found = [
        (path, path.relative_to(folder.parent).as_posix())
        for folder in map(Path.resolve, folders)
        for path in source_pictures(folder)
    ]
    if count is not None:
        if count > len(found):
            raise InputError(f"too few faces: {count} were asked for, and there are {len(found)}")
        drawn = np.random.default_rng(seed).choice(len(found), count, replace=False)
        found = [found[index] for index in sorted(drawn)]
    return [Stored(str(path), name, fingerprint(path)) for path, name in found]
