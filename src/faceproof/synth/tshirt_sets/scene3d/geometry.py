"""Poses, and the textured reliefs that the scene is made of."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceproof.types import Floats


@dataclass(frozen=True, eq=False)
class Isometry:
    """Takes a part's own coordinates to its parent's. The columns of `axes` may be mirrored."""

    axes: Floats
    origin: Floats

    @classmethod
    def at(cls, origin: ArrayLike, yaw: float = 0, pitch: float = 0, roll: float = 0) -> "Isometry":
        """Angles are degrees: toward the picture's right, upward, and clockwise."""
        turns = np.radians([[0, 0, roll], [0, -yaw, 0], [-pitch, 0, 0]])
        rolled, yawed, pitched = (cv2.Rodrigues(turn)[0] for turn in turns)
        return cls(rolled @ yawed @ pitched, np.asarray(origin, float))

    def __call__(self, points: ArrayLike) -> Floats:
        return np.asarray(points) @ self.axes.T + self.origin

    def carrying(self, child: "Isometry") -> "Isometry":
        return Isometry(self.axes @ child.axes, self(child.origin))


@dataclass(frozen=True)
class Extent:
    left: float
    top: float
    right: float
    bottom: float

    def grid(self, step: float) -> tuple[Floats, Floats]:
        """x and y of the centres of cells about `step` wide."""
        columns = round((self.right - self.left) / step)
        rows = round((self.bottom - self.top) / step)
        x = self.left + (np.arange(columns) + 0.5) * (self.right - self.left) / columns
        y = self.top + (np.arange(rows) + 0.5) * (self.bottom - self.top) / rows
        across, down = np.meshgrid(x.astype(np.float32), y.astype(np.float32))
        return across, down

    def cells(self, shape: tuple[int, ...], x: Any, y: Any) -> tuple[Any, Any]:
        """Column and row of a place in an array of `shape` that covers this extent."""
        across, down = shape[1] / (self.right - self.left), shape[0] / (self.bottom - self.top)
        return (x - self.left) * across - 0.5, (y - self.top) * down - 0.5

    def sample(
        self, values: NDArray[Any], x: Floats, y: Floats, border: int = cv2.BORDER_REPLICATE
    ) -> NDArray[Any]:
        columns, rows = (np.asarray(c, np.float32) for c in self.cells(values.shape, x, y))
        return cv2.remap(values, columns, rows, cv2.INTER_LINEAR, borderMode=border)

    def polygon(self, shape: tuple[int, ...], points: ArrayLike) -> Floats:
        """How much of each cell the polygon covers."""
        corners = np.column_stack(self.cells(shape, *np.asarray(points, float).T))
        cover = np.zeros(shape[:2], np.uint8)
        cv2.fillPoly(cover, [np.rint(corners * 16).astype(np.int32)], 255, cv2.LINE_AA, shift=4)
        return cover / np.float32(255)


@dataclass(frozen=True, eq=False)
class HeightField:
    """A surface z(x, y). Its three arrays cover `extent`, each at its own resolution.

    `relit` is the share of the scene's light that shades it: less for a photo of a head, which
    brings its own shading, and none for a screen.
    """

    extent: Extent
    z: Floats
    colour: Floats
    opacity: Floats
    relit: float = 1.0

    def lift(self, points: Floats) -> Floats:
        """The points of the surface over places (x, y)."""
        z = self.extent.sample(self.z, points[None, :, 0], points[None, :, 1])[0]
        return np.column_stack([points[:, :2], z])


def ramp(values: Any, start: float, end: float) -> Any:
    """0 at `start` and 1 at `end`, smoothly."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def blur(values: NDArray[Any], sigma: float) -> NDArray[Any]:
    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def resized(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return cv2.resize(values, (shape[1], shape[0]))


def mix(under: Floats, over: ArrayLike, share: Floats) -> Floats:
    """`over`, a picture or one colour, laid on `under`."""
    top = np.empty_like(under)
    top[:] = over
    weight = share.astype(np.float32, copy=False)
    return cv2.blendLinear(under, top, 1 - weight, weight)


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float
) -> Floats:
    """Noise of about unit size, with features `across` by `down` cells."""
    knots = rng.standard_normal((int(shape[0] / down) + 2, int(shape[1] / across) + 2), np.float32)
    return cv2.resize(knots, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def inflate(cover: Floats, radius: float) -> Floats:
    """Heights from 0 at the outline to 1 at `radius` cells inside it, on a quarter circle."""
    inside = cv2.distanceTransform((cover > 0.5).astype(np.uint8), cv2.DIST_L2, 0)
    return np.sqrt(1 - (1 - np.minimum(inside / radius, 1)) ** 2)
