"""A torso in a T-shirt, whose print follows the body and the folds."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.scene3d.geometry import (
    Extent,
    HeightField,
    blur,
    inflate,
    mix,
    ramp,
    resized,
    smooth_noise,
)
from faceproof.types import Floats, Pixels

# The origin is the base of the neck, midway between chest and back.
EXTENT = Extent(-240, -30, 240, 990)
RELIEF_STEP, COLOUR_STEP = 3.0, 1.2
HEM = 590
# Heights under the neck, and half the body's width at each.
OUTLINE_Y = (-22, -6, 8, 36, 52, 110, 200, 300, 420, HEM, HEM + 12, 990)
OUTLINE_X = (40, 66, 104, 168, 192, 200, 180, 170, 166, 180, 172, 182)
# From a tight shirt to a loose one: how fast hanging cloth returns, and the depth of its folds.
HANG_SLOPE, FOLD_SCALE = (0.1, 0.5), (0.6, 2.2)
# Ink is never as black as the picture, and a little of the cloth shows through it.
INK_BLACK, INK_COVER = 26, 0.94


@dataclass(frozen=True, eq=False)
class BodyShape:
    """`breadth` scales the body's width. `bust` and `belly` stand out from the torso."""

    breadth: float
    bust: float
    belly: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "BodyShape":
        """Most people's bust and belly are slight, and some people's are large."""
        return cls(rng.uniform(0.86, 1.1), 5 + 65 * rng.beta(1.2, 2), 90 * rng.beta(1, 2.2))


@dataclass(frozen=True, eq=False)
class Outfit:
    """`design` is RGBA and fills `panel`, measured along the cloth."""

    cloth: Floats
    trousers: Floats
    design: Pixels
    panel: Extent


@dataclass(frozen=True, eq=False)
class Torso:
    relief: HeightField
    along_cloth: Floats  # each cell's distance from the centre line, over the folds

    def locate(self, places: Floats) -> Floats:
        """The points in space of `places` on the cloth."""
        x, y = EXTENT.grid(RELIEF_STEP)
        rows = np.searchsorted(y[:, 0], places[:, 1])
        pairs = zip(places[:, 0], self.along_cloth[rows], strict=True)
        across = [np.interp(place, row, x[0]) for place, row in pairs]
        return self.relief.lift(np.column_stack([across, places[:, 1]]))


def build_torso(
    build: BodyShape,
    outfit: Outfit,
    skin: Floats,
    pulled_mm: float | None,
    rng: np.random.Generator,
) -> Torso:
    """With `pulled_mm`, the shirt is stretched and its hem held so far from the body."""
    stretched = pulled_mm is not None
    x, y = EXTENT.grid(RELIEF_STEP)
    pull = ramp(y, 150, HEM) * (y < HEM + 6) * float(stretched)
    half_width = np.interp(y[:, :1], OUTLINE_Y, OUTLINE_X, left=0) * build.breadth + 38 * pull
    half_width += 2.5 * smooth_noise(rng, (len(y), 1), 1, 14) * ramp(y, 150, 300)
    cover = blur(np.clip((half_width - np.abs(x)) / RELIEF_STEP, 0, 1).astype(np.float32), 0.8)
    rounded = blur(inflate(cover, 150 * build.breadth / RELIEF_STEP), 2.5)
    bust = build.bust * np.exp(-(((np.abs(x) - 70) / 85) ** 2) - ((y - 225) / 85) ** 2)
    belly = build.belly * np.exp(-((x / 130) ** 2) - ((y - 450) / 130) ** 2)
    folds = _folds(x, y, rng) * (0.35 if stretched else 1) * (y < HEM)
    # Cloth hangs from whatever stands out, and comes back to the body only slowly.
    hang = rng.uniform(*HANG_SLOPE) * y
    front = np.maximum.accumulate(blur(bust, 5) + belly + hang) - hang
    z = -(108 + blur(front, 2) + folds + 6 * ramp(y, HEM + 4, HEM - 4)) * rounded
    # Pulled taut, the cloth leaves the body and comes close to a plane.
    z += 0.6 * pull * (z.min(axis=1, keepdims=True) - z)
    z -= (pulled_mm or 0) * np.clip((y - 60) / (HEM - 60), 0, 1) * (y < HEM + 6)
    z = z.astype(np.float32)
    lengths = np.cumsum(np.hypot(RELIEF_STEP, np.gradient(z, axis=1)), axis=1)
    middle = lengths.shape[1] // 2
    along_cloth = lengths - lengths[:, middle - 1 : middle + 1].mean(1, keepdims=True)
    along_cloth /= 1 + 0.07 * pull
    # Less light reaches the bottom of a fold.
    hollows = np.clip(1 + 0.022 * (folds - blur(folds, 5)), 0.8, 1.04)
    colour = _dye(outfit, skin, along_cloth, hollows, rng)
    return Torso(
        HeightField(EXTENT, z, colour, ramp(resized(cover, colour.shape), 0.3, 0.7)), along_cloth
    )


def place_on(panel: Extent, portrait: Portrait) -> Floats:
    """Where the portrait's mesh lies when the picture fills `panel`."""
    height, width = portrait.rgba.shape[:2]
    size = (panel.right - panel.left, panel.bottom - panel.top)
    return portrait.face.mesh[:, :2] / (width, height) * size + (panel.left, panel.top)


def inked(rgb: Pixels | Floats) -> Floats:
    return INK_BLACK + rgb * np.float32((240 - INK_BLACK) / 255)


def random_design(rng: np.random.Generator) -> Pixels:
    """Nothing, stripes or an emblem, so that a print as such does not mark an attack."""
    design = np.zeros((300, 240, 4), np.uint8)
    kind = rng.choice(["plain", "stripes", "emblem"], p=[0.4, 0.2, 0.4])
    inks = [(*rng.integers(0, 230, 3).tolist(), 255) for _ in range(4)]
    if kind == "stripes":
        for index, ink in enumerate(inks):
            design[30 + 36 * index : 54 + 36 * index] = ink
    if kind == "emblem":
        cv2.circle(design, (120, 105), int(rng.integers(60, 100)), inks[0], -1)
        for ink in inks[1:]:
            cv2.fillPoly(design, [rng.integers(30, 200, (3, 2), np.int32)], ink)
        word = "".join(rng.choice(list("ABDEGKMNORSTU"), 5))
        cv2.putText(design, word, (25, 265), cv2.FONT_HERSHEY_DUPLEX, 1.8, inks[1], 4)
    return design


def _folds(x: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """Drapes that hang from the chest, creases that fan out of the armpits, and small wrinkles."""
    sway = 16 * smooth_noise(rng, x.shape, 50, 55)
    slant = rng.uniform(-0.25, 0.25) * (y - 300)
    drapes = EXTENT.sample(smooth_noise(rng, x.shape, 13, 85), x + sway + slant, y)
    fans = EXTENT.sample(smooth_noise(rng, x.shape, 55, 9), x, y + 0.9 * np.abs(x) + sway)
    bunches = EXTENT.sample(smooth_noise(rng, x.shape, 45, 8), x, y + sway)
    folds = (
        5.0 * drapes * (0.3 + ramp(y, 150, 450))
        + 2.8 * fans * ramp(np.abs(x), 10, 160) * ramp(y, 40, 160)
        + 1.6 * bunches * ramp(y, 420, HEM)
        + 0.3 * smooth_noise(rng, x.shape, 5, 8)
    )
    return blur(folds * rng.uniform(*FOLD_SCALE), 0.8)


def _dye(
    outfit: Outfit, skin: Floats, along_cloth: Floats, hollows: Floats, rng: np.random.Generator
) -> Floats:
    x, y = EXTENT.grid(COLOUR_STEP)
    colour = np.full((*x.shape, 3), outfit.cloth, np.float32)
    panel = outfit.panel
    rows = slice(*np.searchsorted(y[:, 0], (panel.top - 3, panel.bottom + 3)))
    across = resized(along_cloth, x.shape)[rows]
    design = blur(outfit.design, 0.6)
    ink = inked(panel.sample(design[..., :3], across, y[rows]))
    cover = panel.sample(design[..., 3], across, y[rows], cv2.BORDER_CONSTANT)
    colour[rows] = mix(colour[rows], ink, cover * np.float32(INK_COVER / 255))
    colour[y[:, 0] > HEM] = outfit.trousers
    top = slice(np.searchsorted(y[:, 0], 90))
    neckline = np.hypot(x[top] / 68, (y[top] + 12) / 66)
    colour[top] *= (1 - 0.13 * np.exp(-(((neckline - 1.24) / 0.035) ** 2)))[..., None]
    chest = (0.66 + 0.3 * ramp(y[top], -5, 55))[..., None] * skin
    colour[top] = mix(colour[top], chest, ramp(neckline, 1.01, 0.98))
    colour[top] *= (1 - 0.22 * np.exp(-(((neckline - 0.98) / 0.04) ** 2)))[..., None]
    stitches = 1 - 0.1 * np.exp(-(((y[:, :1] - HEM + 22) / 1.5) ** 2))
    knit = 1 + 0.012 * smooth_noise(rng, x.shape, 2, 2)
    return cv2.multiply(colour, cv2.merge([resized(hollows, x.shape) * stitches * knit] * 3))
