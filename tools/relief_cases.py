"""Simulated depth for a portrait: its live head, or a surface that a print of it could lie on.

These cases probe a relief test. The live head is made from the face's own mesh, deformed at
random, so it is easier than a real one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib.tri import LinearTriInterpolator, Triangulation

from faceproof.detectors.presentation.face_depth import nominal_scale
from faceproof.faces.scene import Scene
from faceproof.types import Floats

CELL_MM = 2.0
NOSE_TIP = 4
BODY_BEHIND_NOSE_MM = 130
WALL_BEHIND_NOSE_MM = 1000


@dataclass(frozen=True)
class Head:
    """Millimetres from the nose tip: across, down and away from the camera."""

    x: Floats
    y: Floats
    z: Floats
    rng: np.random.Generator

    def field(self, across_mm: float, down_mm: float) -> Floats:
        """Smooth noise of unit deviation, with features of about these sizes."""
        cells = np.array(self.x.shape[::-1]) * CELL_MM / (across_mm, down_mm)
        coarse = self.rng.standard_normal(cells.astype(int)[::-1] + 2)
        return cv2.resize(coarse, self.x.shape[::-1], interpolation=cv2.INTER_CUBIC)

    def plane(self) -> Floats:
        return self.rng.uniform(-0.4, 0.4) * self.x + self.rng.uniform(-0.4, 0.4) * self.y

    def cylinder(self, radius: float) -> Floats:
        return radius - np.sqrt(np.maximum(radius**2 - self.x**2, 0))


def _live(head: Head) -> Floats:
    """Many faces have a lower nose and shallower eyes than the mesh gives them."""
    rounded = cv2.GaussianBlur(head.z, (0, 0), 15 / CELL_MM)
    features = head.rng.uniform(0.3, 1) * (head.z - rounded)
    return rounded + features + head.rng.uniform(1.5, 3.5) * head.field(25, 25)


def _dome(head: Head) -> Floats:
    wide, high = head.rng.uniform(80, 110), head.rng.uniform(115, 160)
    return 95 - 95 * np.sqrt(np.maximum(1 - (head.x / wide) ** 2 - (head.y / high) ** 2, 0))


def _folds(head: Head) -> Floats:
    size = head.rng.permutation([head.rng.uniform(15, 40), head.rng.uniform(60, 200)])
    return head.cylinder(220) + head.plane() / 2 + head.rng.uniform(3, 12) * head.field(*size)


def _crease(head: Head) -> Floats:
    ridge = head.rng.uniform(5, 20) * np.exp(-((head.x / head.rng.uniform(10, 20)) ** 2))
    return head.rng.uniform(0, 0.7) * abs(head.x) - ridge


def _wrapped(head: Head) -> Floats:
    """Stretch cloth pulled over a real head rests on its high points and bridges the hollows."""
    steps = np.arange(-40, 41)
    sag = (steps * CELL_MM) ** 2 / (2 * head.rng.uniform(100, 300))
    sheet = head.z
    for sign, axis in ((1, 0), (1, 1), (-1, 0), (-1, 1)):
        moved = np.stack([np.roll(sheet, step, axis) for step in steps], axis=-1)
        sheet = sign * (sign * moved + sag).min(axis=-1)
    return sheet


def _nose_through(head: Head) -> Floats:
    sheet = head.cylinder(head.rng.uniform(85, 200)) + head.rng.uniform(12, 22)
    return np.where(np.hypot(head.x / 22, (head.y + 10) / 32) < 1, np.minimum(head.z, sheet), sheet)


SURFACES: dict[str, Callable[[Head], Floats]] = {
    "live": _live,
    "flat": Head.plane,
    "cylinder": lambda head: head.cylinder(head.rng.uniform(75, 200)) + head.plane() / 3,
    "dome": _dome,
    "stretched": lambda head: head.cylinder(400) + head.plane() + head.field(60, 15),
    "folds": _folds,
    "crumpled": lambda head: _dome(head) + head.rng.uniform(2, 7) * head.field(25, 25),
    "crease": _crease,
    "wrapped": _wrapped,
    "nose-through": _nose_through,
    "embossed": lambda head: head.rng.uniform(0.05, 0.25) * head.z,
}


def simulate_depth(
    scene: Scene, surface: str, seed: int, *, distance_mm: float = 700, noise_mm: float = 1.5
) -> Floats:
    """Millimetres, 2 mm to a pixel, with `surface` in place of the main face's head.

    The person's outline stays real in every case, so only the relief tells them apart.
    """
    rng = np.random.default_rng(seed)
    face = scene.faces[0]
    scale = nominal_scale(face)
    size = np.rint(np.array(scene.capture.size) * scale / CELL_MM).astype(int)
    x, y = np.meshgrid(*((np.arange(n) + 0.5) * CELL_MM for n in size))
    nose = face.mesh[NOSE_TIP] * scale
    x, y = x - nose[0], y - nose[1]
    # Neither the mesh nor the registration is exact.
    points = face.mesh * scale - nose + (*rng.normal(0, 2, 2), 0)
    points[:, 2] *= rng.uniform(0.7, 1.2)
    skin = LinearTriInterpolator(Triangulation(*points[:, :2].T), points[:, 2])(x, y)
    away = cv2.distanceTransform(skin.mask.astype(np.uint8), cv2.DIST_L2, 3) * CELL_MM
    z = np.minimum(_spread(skin.filled(np.nan)) + 1.5 * away, BODY_BEHIND_NOSE_MM)
    head = Head(x, y, z, rng)
    depth = np.where(away < (10 if surface != "live" else 0.1), SURFACES[surface](head), z)
    person = (cv2.resize(scene.person_mask, size) > 0.5) | (away == 0)
    depth = np.where(person, cv2.GaussianBlur(depth, (0, 0), 1.5), WALL_BEHIND_NOSE_MM)
    # Stereo matching errs in blotches as well as pixel by pixel.
    depth += noise_mm * (0.8 * head.field(10, 10) + 0.6 * rng.standard_normal(depth.shape))
    depth[head.field(8, 8) > 1.8] = np.nan
    return np.rint(depth + distance_mm).astype(np.float32)


def _spread(values: Floats) -> Floats:
    """Each hole takes the nearest value."""
    holes = np.isnan(values)
    _, nearest = cv2.distanceTransformWithLabels(
        holes.astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[~holes][nearest - 1]
