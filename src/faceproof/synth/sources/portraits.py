"""Portraits cut to one framing, to be printed or to serve as a wearer's head."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from faceproof.errors import InputError
from faceproof.faces.crop import Region, crop
from faceproof.faces.scene import find_scene, person_mask
from faceproof.files import replacing
from faceproof.media.images import open_image, write_image
from faceproof.types import Capture, Face, Pixels

SIZE = 560
# A print is 4:5, so it loses this many pixels of the square on each side.
PRINT_TRIM = 56
# The square's side, and how far its centre lies above the face's, in face heights.
FRAME, RAISE = 1.5, 0.13


@dataclass(frozen=True, eq=False)
class Portrait:
    """The alpha channel is the person without the background, or opaque throughout."""

    rgba: Pixels
    face: Face

    @classmethod
    def cut(cls, picture: Pixels) -> "Portrait":
        """The head of the largest face, levelled and without its background."""
        scene = find_scene(Capture(picture))
        if not scene.faces:
            raise InputError("no face found")
        face = scene.faces[0]
        region = Region.around(face, FRAME, level=True)
        x, y = region.to_picture(np.array([0.5, 0.5 - RAISE / FRAME]))
        region = replace(region, x=x, y=y)
        rgb = crop(scene.capture.rgb, region, SIZE)
        person = cv2.resize(person_mask(rgb), (SIZE, SIZE))
        alpha = (np.clip((person - 0.6) / 0.25, 0, 1) * 255).astype(np.uint8)
        mesh = SIZE * region.from_picture(face.mesh)
        return cls(np.dstack([rgb, alpha]), Face(mesh.astype(np.float32)))

    def as_print(self, *, background: bool) -> "Portrait":
        rgba = self.rgba[:, PRINT_TRIM:-PRINT_TRIM].copy()
        if background:
            rgba[..., 3] = 255
        return Portrait(rgba, Face(self.face.mesh - np.array([PRINT_TRIM, 0, 0], np.float32)))

    def save(self, path: Path) -> None:
        """A PNG file, with the mesh beside it."""
        write_image(path, self.rgba, compress_level=1)
        with replacing(path.with_suffix(".npy")) as temporary:
            np.save(temporary, self.face.mesh)

    @classmethod
    def load(cls, path: Path) -> "Portrait":
        with open_image(path) as image:
            return cls(np.asarray(image), Face(np.load(path.with_suffix(".npy"))))
