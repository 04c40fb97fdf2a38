"""A source face: its picture and mesh, and the framings that the synthetic sets need."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from faceproof.errors import InputError
from faceproof.faces.crop import Region, crop
from faceproof.faces.scene import find_scene, person_mask
from faceproof.files import replacing
from faceproof.media.images import open_image, write_image
from faceproof.synth.sources.attributes import MOUTH_CORNERS
from faceproof.types import Capture, Face, Pixels

# Faces are found in a copy of about this size; the mesh model sees no more than that.
FINDING_SIZE_PX = 512
# StyleGAN's framing: the side as a multiple of the eyes' distance, or of theirs to the mouth.
SIDE_BY_EYES, SIDE_BY_MOUTH = 4.0, 3.6
# A picture that is framed nearly so is kept whole.
NEARLY_WHOLE_SHARE = 0.8
CUT_OUT_SIZE_PX = 560
# A cut-out's side, and how far its centre lies above the face's.
CUT_OUT_FACE_HEIGHTS, RAISE_FACE_HEIGHTS = 1.5, 0.13
# A print is 4:5, so it loses this much of the square on each side.
PRINT_TRIM_PX = 56


@dataclass(frozen=True, eq=False)
class Portrait:
    """An upright HxWx3 picture and one face in it. `alpha`, HxW, is 0 on a removed background."""

    rgb: Pixels
    face: Face
    alpha: Pixels | None = None

    @classmethod
    def find(cls, picture: Pixels) -> "Portrait":
        """The whole picture, turned upright, and its largest face."""
        shrink = max(1, min(picture.shape[:2]) // FINDING_SIZE_PX)
        small = cv2.resize(picture, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
        scene = find_scene(Capture(small))
        if not scene.faces:
            raise InputError("no face found")
        upright = np.ascontiguousarray(np.rot90(picture, scene.quarter_turns))
        return cls(upright, Face(scene.faces[0].mesh * shrink))

    @classmethod
    def cut(cls, picture: Pixels) -> "Portrait":
        """The head of the largest face, levelled and without its background."""
        whole = cls.find(picture)
        region = Region.around(whole.face, CUT_OUT_FACE_HEIGHTS, level=True)
        x, y = region.to_picture(np.array([0.5, 0.5 - RAISE_FACE_HEIGHTS / CUT_OUT_FACE_HEIGHTS]))
        head = whole.cropped(replace(region, x=x, y=y), CUT_OUT_SIZE_PX)
        person = cv2.resize(person_mask(head.rgb), head.rgb.shape[:2])
        return replace(head, alpha=(np.clip((person - 0.6) / 0.25, 0, 1) * 255).astype(np.uint8))

    @classmethod
    def load(cls, path: Path) -> "Portrait":
        with open_image(path) as image:
            rgba = np.asarray(image)
        return cls(rgba[..., :3].copy(), Face(np.load(path.with_suffix(".npy"))), rgba[..., 3])

    def save(self, path: Path) -> None:
        """A PNG file, with the mesh beside it."""
        write_image(path, self.rgba, compress_level=1)
        with replacing(path.with_suffix(".npy")) as temporary:
            np.save(temporary, self.face.mesh)

    @cached_property
    def rgba(self) -> Pixels:
        opaque = np.full(self.rgb.shape[:2], 255, np.uint8)
        return np.dstack([self.rgb, opaque if self.alpha is None else self.alpha])

    @property
    def digest(self) -> int:
        """Equal for copies of a picture."""
        return int.from_bytes(hashlib.sha256(self.rgb[::4].tobytes()).digest()[:7])

    def cropped(self, region: Region, size: int) -> "Portrait":
        """`region` at `size` x `size`, with its background."""
        mesh = size * region.from_picture(self.face.mesh)
        return Portrait(crop(self.rgb, region, size), Face(mesh.astype(np.float32)))

    def framed(self, size: int) -> "Portrait":
        """A square like the generator's, moved or shrunk to stay inside the picture."""
        eyes, mouth = self.face.eyes.mean(axis=0), self.face.mesh[MOUTH_CORNERS, :2].mean(axis=0)
        side = max(SIDE_BY_EYES * self.face.eye_distance, SIDE_BY_MOUTH * np.hypot(*(mouth - eyes)))
        extent = np.array(self.rgb.shape[1::-1])
        side = float(extent.min() if side > NEARLY_WHOLE_SHARE * extent.min() else side)
        x, y = np.clip(eyes + (mouth - eyes) / 10, side / 2, extent - side / 2)
        return self.cropped(Region(x, y, side), size)

    def as_print(self, *, background: bool) -> "Portrait":
        """A cut-out, trimmed to the shape of a T-shirt's print."""
        rgba = self.rgba[:, PRINT_TRIM_PX:-PRINT_TRIM_PX]
        face = Face(self.face.mesh - np.array([PRINT_TRIM_PX, 0, 0], np.float32))
        return Portrait(rgba[..., :3].copy(), face, None if background else rgba[..., 3])
