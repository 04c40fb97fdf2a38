"""Photographs a source face in a simulated studio, which both halves of a morph may share."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.crop import Region, crop
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.varied import effects, skin
from faceproof.synth.morph_sets.varied.bank import MASK_SIZE, Source
from faceproof.synth.morph_sets.varied.shot import Shot
from faceproof.types import Face, Floats, Pixels

# The frame, in face heights, and how far its centre lies above the face's.
FRAME = 1.56
HEADROOM = 0.08
# How each channel's gamma grows as skin darkens.
MELANIN = np.array([1.0, 0.97, 0.88])
WALL_SIZE = 96


@dataclass(frozen=True)
class Studio:
    """With its defaults, a studio changes nothing but the framing."""

    backdrop: tuple[float, ...] | None = None
    mottling: float = 0
    shadow: float = 0
    # The backdrop was replaced afterwards, so the outline is hard.
    cut_out: bool = False
    # The log of the gamma that darkens the sitter's skin, or under 0 lightens it.
    complexion: float = 0
    skin_detail: float = 0
    stubble: float = 0
    sharpening: float = 0
    noise: float = 0
    quality: int | None = None

    @classmethod
    def draw(cls, rng: Generator) -> "Studio":
        def sometimes(chance: float, value: float) -> float:
            return value if rng.random() < chance else 0

        grey = rng.triangular(90, 225, 280) + rng.normal(0, rng.choice([3, 3, 20]), 3)
        colour = rng.uniform(0, 255, 3) if rng.random() < 0.25 else np.clip(grey, 0, 255)
        return cls(
            backdrop=tuple(colour) if rng.random() < 0.7 else None,
            mottling=sometimes(0.15, rng.uniform(0.03, 0.15)),
            shadow=sometimes(0.25, rng.uniform(0.05, 0.6)),
            cut_out=rng.random() < 0.25,
            complexion=sometimes(0.35, rng.uniform(-0.55, 0.8)),
            skin_detail=sometimes(0.8, rng.uniform(0.3, 1.4)),
            stubble=sometimes(0.2, rng.uniform(0.03, 0.2)),
            sharpening=sometimes(0.75, rng.uniform(-0.3, 1.4)),
            noise=sometimes(0.6, effects.log_uniform(rng, 0.5, 4)),
            quality=int(sometimes(0.3, int(rng.integers(70, 98)))) or None,
        )

    def shoot(self, rng: Generator, source: Source, size: int) -> Shot:
        region, points = frame(rng, source.face, size)
        original = read_image(source.picture)
        rgb = crop(original, region, size, cv2.BORDER_REFLECT)
        if self.complexion:
            rgb = effects.gamma(rgb, np.exp(self.complexion * MELANIN))
            rgb = effects.saturate(rgb, math.exp(-0.6 * self.complexion))
        if self.skin_detail:
            own = rng.uniform(0.7, 1.3, 2) * (self.skin_detail, self.stubble)
            rgb = skin.add_skin_detail(rng, Shot(rgb, points), *own.tolist())
            rgb = skin.add_brow_hairs(rng, Shot(rgb, points)) if rng.random() < 0.6 else rgb
        if self.backdrop:
            rgb = self._against_backdrop(rng, rgb, _person(source, original, region, size))
        if self.noise:
            rgb = effects.add_noise(rng, rgb, self.noise)
        if self.sharpening:
            rgb = effects.sharpen(rgb, size / 600, self.sharpening)
        return Shot(effects.jpeg(rgb, self.quality) if self.quality else rgb, points)

    def _against_backdrop(self, rng: Generator, rgb: Pixels, person: Floats) -> Pixels:
        wall = self._wall(rng, person)
        if self.cut_out:
            smooth = cv2.blur(person, (len(rgb) // 60,) * 2)
            edge = np.clip((smooth - rng.uniform(0.4, 0.8)) * rng.uniform(3, 10) + 0.5, 0, 1)
            return effects.mix(rgb, wall, edge)
        rgb = effects.mix(rgb, wall, person)
        return skin.add_stray_hair(rng, rgb, person) if rng.random() < 0.7 else rgb

    def _wall(self, rng: Generator, person: Floats) -> Pixels:
        small = (WALL_SIZE, WALL_SIZE)
        wall = cv2.resize(np.add(self.backdrop or 0, rng.normal(0, 4, (2, 2, 1))), small)
        wall *= 1 + self.mottling * effects.noise(rng, *small, rng.uniform(6, 30))[..., :1]
        # A flash's shadow is a second outline of the head, like a morph's ghost.
        for _ in range(rng.choice([1, 1, 2]) if self.shadow else 0):
            shift = np.column_stack([np.eye(2), rng.normal((0, 2), 3.5)])
            shade = cv2.warpAffine(cv2.resize(person, small), shift, small)
            shade = cv2.GaussianBlur(shade, (0, 0), effects.log_uniform(rng, 0.4, 5))
            wall *= 1 - self.shadow * shade[..., None]
        return cv2.resize(np.clip(wall, 0, 255).astype(np.uint8), person.shape)


def frame(rng: Generator, face: Face, size: int) -> tuple[Region, Floats]:
    """Nearly the same framing for every face, and where the mesh then lies."""
    side = FRAME * face.height * rng.uniform(0.97, 1.03)
    x, y = np.add(face.centre, face.height * (rng.normal(0, 0.012, 2) - (0, HEADROOM)))
    region = Region(x, y, side, face.roll + rng.normal(0, math.radians(1)))
    return region, size * region.from_picture(face.mesh[:, :2])


def _person(source: Source, original: Pixels, region: Region, size: int) -> Floats:
    height, width = original.shape[:2]
    scale = MASK_SIZE / max(height, width)
    mask = cv2.resize(source.mask, (round(width * scale), round(height * scale)))
    # Past the source's edge there is wall, but the body goes on below it.
    mask = cv2.copyMakeBorder(mask, 0, MASK_SIZE // 4, 0, 0, cv2.BORDER_REFLECT)
    return crop(mask, region.enlarged(scale), size, cv2.BORDER_CONSTANT) / np.float32(255)
