"""Small picture operations that the studio, the attacks and the nuisance share."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.crop import halved
from faceproof.types import Floats, Pixels

NOISE_SHEET = 1536


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def noise(rng: Generator, height: int, width: int, grain: float = 1.0) -> Floats:
    """Three channels of Gaussian noise whose blobs are `grain` pixels wide."""
    rows, columns = math.ceil(height / grain), math.ceil(width / grain)
    # Cutting from one sheet is many times quicker than drawing each value.
    top, left = rng.integers(NOISE_SHEET - rows), rng.integers(NOISE_SHEET - columns)
    piece = _noise_sheet()[top : top + rows, left : left + columns]
    return (
        piece if grain == 1 else cv2.resize(piece, (width, height), interpolation=cv2.INTER_CUBIC)
    )


@cache
def _noise_sheet() -> Floats:
    return np.random.default_rng(0).standard_normal((NOISE_SHEET, NOISE_SHEET, 3), np.float32)


def add_noise(rng: Generator, rgb: Pixels, sigma: float) -> Pixels:
    """Sensor noise or film grain, from grey to fully coloured."""
    colour = rng.uniform(0, 0.7)
    mix = sigma * (colour * np.eye(3) + (1 - colour) / math.sqrt(3))
    grain = rng.choice([1, 1, rng.uniform(1.1, 2)])
    height, width = rgb.shape[:2]
    return cv2.add(rgb, cv2.transform(noise(rng, height, width, grain), mix), dtype=cv2.CV_8U)


def sharpen(rgb: Pixels, radius: float, amount: float) -> Pixels:
    """Unsharp masking. An amount from -1 to 0 softens instead."""
    return cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), radius), -amount, 0)


def grade(rng: Generator, rgb: Pixels, strength: float) -> Pixels:
    """Random exposure, white balance, gamma, black level and saturation."""
    gains = np.exp(strength * (rng.normal(-0.04, 0.11) + rng.normal(0, 0.04, 3)))
    black = strength * rng.uniform(-0.03, 0.08)
    curve = np.linspace(0, 1, 256)[:, None] ** math.exp(strength * rng.normal(0, 0.18)) * gains
    table = np.clip(255 * (black + (1 - black) * curve) + 0.5, 0, 255).astype(np.uint8)
    return saturate(cv2.LUT(rgb, table[None]), math.exp(strength * rng.normal(-0.12, 0.22)))


def saturate(rgb: Pixels, factor: float) -> Pixels:
    luma = np.tile([0.299, 0.587, 0.114], (3, 1))
    return cv2.transform(rgb, factor * np.eye(3) + (1 - factor) * luma)


def jpeg(rgb: Pixels, quality: int) -> Pixels:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def mix(front: Pixels, back: Pixels, alpha: Floats) -> Pixels:
    return cv2.blendLinear(front, back, alpha, 1 - alpha)


def gamma(rgb: Pixels, exponents: Floats) -> Pixels:
    """Each channel raised to its own exponent."""
    table = (255 * np.linspace(0, 1, 256)[:, None] ** exponents + 0.5).astype(np.uint8)
    return cv2.LUT(rgb, table[None])


def shrunk(rgb: Pixels, size: int) -> Pixels:
    """A square picture at `size` pixels, several times quicker than by one area resize."""
    return cv2.resize(halved(rgb, len(rgb) / size)[0], (size, size))


def hull(points: Floats, size: int) -> Pixels:
    """A square mask that is 1 inside the points' convex hull."""
    mask = np.zeros((size, size), np.uint8)
    return cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(points).astype(np.int32)), 1)


def soft_hull(points: Floats, size: int, feather: float) -> Floats:
    """1 inside the points' convex hull, falling to 0 over about `feather` pixels."""
    shrink = 4
    mask = hull(points / shrink, size // shrink).astype(np.float32)
    return cv2.resize(np.minimum(cv2.GaussianBlur(mask, (0, 0), feather / shrink), 1), (size, size))
