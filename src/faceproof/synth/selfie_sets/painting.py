"""Drawing steps that rooms, people and the things they hold share."""

import math
import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from faceproof.synth.morph_sets.varied.effects import log_uniform, mix, noise
from faceproof.types import Floats, Pixels

Size = tuple[int, int]  # width, height
LETTERS = list(string.ascii_letters + string.digits + " " * 12)
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


@dataclass(frozen=True)
class FaceSpot:
    """Where a face goes: its centre and height in pixels, and its clockwise tilt in radians."""

    x: float
    y: float
    height: float
    roll: float = 0.0

    @property
    def matrix(self) -> Floats:
        """3 x 3, from face heights about the face's centre to pixels."""
        cos, sin = self.height * math.cos(self.roll), self.height * math.sin(self.roll)
        return np.array([[cos, -sin, self.x], [sin, cos, self.y], [0, 0, 1]])

    def moved(self, across: float, down: float, scale: float = 1.0) -> "FaceSpot":
        """An upright face this many face heights away."""
        x, y = self.x + across * self.height, self.y + down * self.height
        return FaceSpot(x, y, scale * self.height)

    def onto(self, other: "FaceSpot") -> Floats:
        """The 3 x 3 matrix that takes this face to `other`."""
        return other.matrix @ np.linalg.inv(self.matrix)


def size_of(picture: Pixels) -> Size:
    return picture.shape[1], picture.shape[0]


def projected(points: ArrayLike, matrix: Floats) -> Floats:
    """N x 2 `points` through a 3 x 3 `matrix`."""
    return cv2.perspectiveTransform(np.array(points, float).reshape(1, -1, 2), matrix)[0]


def whole(points: ArrayLike) -> np.ndarray:
    return np.rint(points).astype(np.int32)


def paint(rng: Generator, low: float = 10, high: float = 245) -> Floats:
    """An RGB colour about as bright as `low` to `high`: mostly dull, sometimes vivid."""
    spread = rng.choice([0.02, 0.05, 0.15, 0.45])
    tint = rng.normal(0, spread / 2, 3) + rng.normal(0, spread) * np.array([1, 0, -1])
    return np.clip(rng.uniform(low, high) * np.exp(tint), 0, 255)


def filled(size: Size, colour: ArrayLike) -> Pixels:
    dot = np.clip(colour, 0, 255).astype(np.uint8).reshape(1, 1, -1)
    return cv2.resize(dot, size, interpolation=cv2.INTER_NEAREST)


def smooth_field(rng: Generator, size: Size, cells: Size) -> Floats:
    """Noise of about unit spread, with this many bumps across and down."""
    coarse = rng.standard_normal(cells[::-1], np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def shaded(rng: Generator, rgb: Pixels, depth: float, cells: Size = (3, 3)) -> Pixels:
    """Uneven light: gains of about 1 +- `depth`."""
    gains = np.clip(128 * np.exp(depth * rng.standard_normal(cells[::-1])), 0, 255)
    field = cv2.resize(gains.astype(np.uint8), size_of(rgb), interpolation=cv2.INTER_CUBIC)
    return cv2.multiply(rgb, cv2.cvtColor(field, cv2.COLOR_GRAY2RGB), scale=1 / 128)


def toned(rgb: Pixels, gains: ArrayLike, gamma: float = 1.0, black: ArrayLike = 0.0) -> Pixels:
    """`gains` and the `black` level are one number or one a channel."""
    curve = np.linspace(0, 1, 256)[:, None] ** gamma * np.broadcast_to(gains, 3)
    table = np.add(black, np.subtract(255, black) * curve)
    return cv2.LUT(rgb, np.clip(table, 0, 255).astype(np.uint8)[None])


def blurred(picture: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.4 else picture


def with_alpha(rgb: Pixels, alpha: Pixels) -> Pixels:
    rgba = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = alpha
    return rgba


def paste(canvas: Pixels, rgba: Pixels, matrix: Floats, blur: float = 0.0) -> None:
    """Lay `rgba` over `canvas`, through a 3 x 3 `matrix`."""
    corners = projected(UNIT_SQUARE * size_of(rgba), matrix)
    left, top = np.clip(whole(corners.min(0) - 3), 0, size_of(canvas))
    right, bottom = np.clip(whole(corners.max(0) + 3), 0, size_of(canvas))
    under = canvas[top:bottom, left:right]
    if under.size:
        shifted = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ matrix
        over = blurred(cv2.warpPerspective(rgba, shifted, size_of(under)), blur)
        alpha = cv2.extractChannel(over, 3) * np.float32(1 / 255)
        under[:] = mix(cv2.cvtColor(over, cv2.COLOR_RGBA2RGB), under, alpha)


def rounded_box(picture: Pixels, box: ArrayLike, radius: float, colour: ArrayLike) -> None:
    left, top, right, bottom = np.asarray(box, float)
    radius = max(1, min(radius, (right - left) / 2, (bottom - top) / 2))
    inner = (left + radius, top + radius), (right - radius, bottom - radius)
    corners = whole(inner[0] + UNIT_SQUARE * np.subtract(inner[1], inner[0]))
    ink = np.atleast_1d(colour).tolist()
    cv2.fillConvexPoly(picture, corners, ink)
    cv2.polylines(picture, [corners], True, ink, round(2 * radius), cv2.LINE_AA)


def write(rng: Generator, picture: Pixels, at: ArrayLike, height: float, colour: Floats) -> None:
    """A line of random letters, starting `at` its lower left."""
    text = "".join(rng.choice(LETTERS, rng.integers(3, 26)))
    cv2.putText(
        picture,
        text,
        whole(at).tolist(),
        cv2.FONT_HERSHEY_SIMPLEX,
        max(height, 4) / 24,
        colour.tolist(),
        max(1, round(height / 10)),
    )


def pattern(rng: Generator, size: Size, colour: Floats) -> Pixels:
    """Cloth, wallpaper or curtains: plain, striped, checked or blotched, mostly in `colour`."""
    plain, style = filled(size, colour), rng.choice(["plain"] * 5 + ["ruled"] * 2 + ["blotched"])
    if style == "plain":
        return plain
    other = filled(size, paint(rng) if rng.random() < 0.5 else colour * rng.uniform(0.6, 1.3))
    period = log_uniform(rng, 4, 50)
    if style == "blotched":
        share = noise(rng, size[1], size[0], period)[..., 0] * 4 - rng.uniform(0, 4)
        return mix(other, plain, np.clip(share, 0, 1))
    across, down = (np.arange(n) % period < period * rng.uniform(0.1, 0.6) for n in size)
    weights = [(1, 0), (0, 1), (0.5, 0.5)][rng.integers(3)]
    share = np.float32(weights[0]) * across + np.float32(weights[1]) * down[:, None]
    return mix(other, plain, share)
