"""The faces that a set starts from: generated or from folders, rated, and framed alike."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from faceproof.errors import InputError
from faceproof.faces.crop import Region, crop
from faceproof.faces.scene import find_scene
from faceproof.media.images import read_image
from faceproof.synth.sources.generator import generator
from faceproof.synth.writer import source_pictures
from faceproof.types import Capture, Face, Pixels

# Faces are found in a copy of about this size; the mesh model sees no more than that.
FINDING_SIZE = 512
MOUTH_CORNERS = [61, 291]
# StyleGAN's framing: the side as a multiple of the eyes' distance, or of theirs to the mouth.
SIDE_BY_EYES, SIDE_BY_MOUTH = 4.0, 3.6
# A picture that is framed nearly so is kept whole.
NEARLY_WHOLE = 0.8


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
    file_size: int

    def __str__(self) -> str:
        return self.name

    def read(self) -> Pixels:
        return read_image(self.path)


Origin = Generated | Stored


@dataclass(frozen=True)
class Portrait:
    rgb: Pixels
    face: Face

    @classmethod
    def of(cls, origin: Origin) -> "Portrait":
        """The upright picture and its largest face."""
        rgb = origin.read()
        shrink = max(1, min(rgb.shape[:2]) // FINDING_SIZE)
        small = cv2.resize(rgb, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        scene = find_scene(Capture(small))
        if not scene.faces:
            raise InputError("no face found")
        upright = np.ascontiguousarray(np.rot90(rgb, scene.quarter_turns))
        return cls(upright, Face(scene.faces[0].mesh * shrink))

    @property
    def digest(self) -> int:
        """Equal for copies of a picture."""
        return int.from_bytes(hashlib.sha256(self.rgb[::4].tobytes()).digest()[:7])

    def framed(self, size: int) -> "Portrait":
        """A square like the generator's, moved or shrunk to stay inside the picture."""
        eyes, mouth = self.face.eyes.mean(axis=0), self.face.mesh[MOUTH_CORNERS, :2].mean(axis=0)
        side = max(SIDE_BY_EYES * self.face.eye_distance, SIDE_BY_MOUTH * np.hypot(*(mouth - eyes)))
        extent = np.array(self.rgb.shape[1::-1])
        side = float(extent.min() if side > NEARLY_WHOLE * extent.min() else side)
        centre = np.clip(eyes + (mouth - eyes) / 10, side / 2, extent - side / 2)
        mesh = (self.face.mesh - (*(centre - side / 2), 0)) * size / side
        return Portrait(crop(self.rgb, Region(centre[0], centre[1], side), size), Face(mesh))


def stored_faces(folders: Sequence[Path], count: int | None, seed: int) -> list[Stored]:
    """The pictures in `folders`, or `count` of them drawn at random."""
    found: list[Stored] = []
    for folder in map(Path.resolve, folders):
        for path in source_pictures(folder):
            name = path.relative_to(folder.parent).as_posix()
            found.append(Stored(str(path), name, path.lstat().st_size))
    if count is None:
        return found
    if count > len(found):
        raise InputError(f"too few faces: {count} were asked for, and there are {len(found)}")
    return [found[i] for i in sorted(np.random.default_rng(seed).choice(len(found), count, False))]
