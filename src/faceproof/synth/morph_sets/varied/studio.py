"""Photographs a source face in a simulated studio, which both halves of a morph may share."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.crop import Region, crop
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.varied import effects
from faceproof.synth.morph_sets.varied.bank import MASK_SIZE, Source
from faceproof.types import Face, Floats, Pixels

# The frame, in face heights, and how far its centre lies above the face's.
FRAME = 1.64
HEADROOM = 0.10
CHEEKS = [50, 280, 101, 330, 205, 425, 151, 195]


@dataclass(frozen=True)
class Portrait:
    """A square picture and its mesh's x and y."""

    rgb: Pixels
    points: Floats

    @property
    def skin_colour(self) -> Floats:
        x, y = np.clip(self.points[CHEEKS], 0, len(self.rgb) - 1).astype(int).T
        return np.median(self.rgb[y, x], axis=0) + 1


@dataclass(frozen=True)
class Studio:
    backdrop: tuple[float, float, float] | None
    shadow: float
    skin_detail: float
    sharpening: float
    noise: float
    quality: int | None

    @classmethod
    def draw(cls, rng: Generator) -> "Studio":
        tint = rng.normal(0, rng.choice([3, 3, 25]), 3)
        backdrop = tuple(np.clip(rng.triangular(90, 225, 255) + tint, 0, 255))
        return cls(
            backdrop=backdrop if rng.random() < 0.55 else None,
            shadow=rng.uniform(0.05, 0.5) if rng.random() < 0.2 else 0,
            skin_detail=rng.uniform(0.4, 1.3) if rng.random() < 0.88 else 0,
            sharpening=rng.uniform(-0.2, 1.4) if rng.random() < 0.8 else 0,
            noise=effects.log_uniform(rng, 0.7, 4) if rng.random() < 0.7 else 0,
            quality=int(rng.integers(70, 98)) if rng.random() < 0.3 else None,
        )

    def shoot(self, rng: Generator, source: Source, size: int) -> Portrait:
        region, points = frame(rng, source.face, size)
        original = read_image(source.picture)
        portrait = Portrait(crop(original, region, size, cv2.BORDER_REFLECT), points)
        rgb = portrait.rgb
        if self.skin_detail:
            rgb = _add_skin_detail(rng, portrait, self.skin_detail * rng.uniform(0.8, 1.25))
        if self.backdrop:
            person = _person(source.mask, original.shape[:2], region, size)
            rgb = effects.mix(rgb, self._wall(rng, person), person)
            rgb = _add_stray_hair(rng, rgb, person) if rng.random() < 0.6 else rgb
        if self.noise:
            rgb = effects.add_noise(rng, rgb, self.noise)
        if self.sharpening:
            rgb = effects.sharpen(rgb, size / 600, self.sharpening)
        if self.quality:
            rgb = effects.jpeg(rgb, self.quality)
        return Portrait(rgb, portrait.points)

    def _wall(self, rng: Generator, person: Floats) -> Pixels:
        size, small = len(person), 96
        wall = cv2.resize(np.add(self.backdrop or 0, rng.normal(0, 4, (2, 2, 1))), (small, small))
        # A flash's shadow is a second outline of the head, like a morph's ghost.
        if self.shadow:
            shift = np.column_stack([np.eye(2), rng.normal((0, 2), 3)])
            shade = cv2.warpAffine(cv2.resize(person, (small, small)), shift, (small, small))
            wall *= (
                1 - self.shadow * cv2.GaussianBlur(shade, (0, 0), rng.uniform(0.6, 5))[..., None]
            )
        return cv2.resize(np.clip(wall, 0, 255).astype(np.uint8), (size, size))


def frame(rng: Generator, face: Face, size: int) -> tuple[Region, Floats]:
    """Nearly the same framing for every face, and where the mesh then lies."""
    side = FRAME * face.height * rng.uniform(0.97, 1.03)
    x, y = np.add(face.centre, face.height * (rng.normal(0, 0.012, 2) - (0, HEADROOM)))
    region = Region(x, y, side, face.roll + rng.normal(0, 0.02))
    return region, size * region.from_picture(face.mesh[:, :2])


def _person(mask: Pixels, shape: tuple[int, ...], region: Region, size: int) -> Floats:
    height, width = shape
    scale = MASK_SIZE / max(height, width)
    mask = cv2.resize(mask, (round(width * scale), round(height * scale)))
    # Past the source's edge there is wall, but the body goes on below it.
    mask = cv2.copyMakeBorder(mask, 0, MASK_SIZE // 4, 0, 0, cv2.BORDER_REFLECT)
    scaled = Region(region.x * scale, region.y * scale, region.side * scale, region.angle)
    return crop(mask, scaled, size, cv2.BORDER_CONSTANT) / np.float32(255)


def _add_stray_hair(rng: Generator, rgb: Pixels, person: Floats) -> Pixels:
    """Faint strands off the head's outline, which the mask cut away and real photos have."""
    size, steps = len(rgb), 12
    outlines = cv2.findContours(
        (person > 0.9).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )[0]
    outline = np.vstack([*outlines, np.empty((0, 1, 2), np.int32)])[:, 0]
    outline = outline[outline[:, 1] < rng.uniform(0.4, 0.9) * size]
    if len(outline) < steps:
        return rgb
    places = rng.integers(len(outline), size=int(effects.log_uniform(rng, 10, 200)))
    roots = outline[places]
    along = (outline[places - steps] - roots) * rng.choice([-1, 1], (len(roots), 1))
    turns = rng.normal(0, 0.17, (len(roots), steps)).cumsum(1) + rng.normal(0, 0.4, (len(roots), 1))
    heading = np.arctan2(along[:, 1], along[:, 0])[:, None] + turns
    stride = size * rng.uniform(0.002, 0.014, (len(roots), 1, 1))
    paths = roots[:, None] + (stride * np.stack([np.cos(heading), np.sin(heading)], -1)).cumsum(1)
    strands = np.zeros((size, size), np.uint8)
    for path in np.rint(8 * paths).astype(np.int32):
        cv2.polylines(strands, [path], False, int(rng.integers(30, 170)), 1, cv2.LINE_AA, 3)
    x, y = (roots + 0.06 * (size / 2 - roots)).astype(int).T
    hair = cv2.repeat(np.median(rgb[y, x], axis=0).astype(np.uint8)[None, None], size, size)
    return effects.mix(hair, rgb, strands / np.float32(255) * (1 - person))


def _add_skin_detail(rng: Generator, portrait: Portrait, strength: float) -> Pixels:
    """Pores, blotches and moles on whatever has the face's colour. Generated skin is too clean."""
    size = len(portrait.rgb)
    unit, half = size / 600, size // 2
    blotches = effects.noise(rng, half, half, max(1.0, unit * rng.uniform(3, 9)))
    specks = effects.noise(rng, half, half, max(1.0, unit * rng.uniform(1, 2.5)))
    patchiness = np.clip(1 + 0.6 * effects.noise(rng, half, half, half / 6)[..., 0], 0, None)
    freckles = np.maximum(specks[..., 0] * patchiness - rng.uniform(1.3, 3), 0)
    pigment = 0.008 * blotches[..., 0] + rng.uniform(0, 0.06) * freckles
    for _ in range(int(effects.log_uniform(rng, 1, 40))):
        centre = tuple(rng.integers(half, size=2).tolist())
        cv2.circle(pigment, centre, int(rng.random() * 2 * unit), rng.uniform(0.05, 0.3), -1)
    redness = 0.007 * blotches[..., 1] + 0.03 * np.maximum(blotches[..., 2] - 1.5, 0)
    pores = rng.uniform(0.008, 0.02) * effects.noise(rng, size, size, rng.uniform(1, 2.4))[..., 0]
    small = cv2.resize(portrait.rgb, (size // 4, size // 4)) + np.float32(1)
    ratio = np.log(small / portrait.skin_colour.astype(np.float32))
    hue_gap, shade = np.abs(ratio[..., 0] - ratio[..., 2]), np.abs(ratio[..., 1])
    skin = cv2.resize(np.exp(-((hue_gap / 0.25) ** 2) - (shade / math.log(2.2)) ** 4), (half, half))
    layers = cv2.resize(cv2.merge([pigment * skin, redness * skin, skin]), (size, size))
    layers[..., 2] *= pores
    absorption = strength * np.array([[0.8, 0.1, 1], [1.1, 1.1, 1], [1.3, 0.9, 1]])
    light = cv2.transform(layers, np.column_stack([-absorption, np.ones(3)]))
    return cv2.multiply(portrait.rgb, light, dtype=cv2.CV_8U)
