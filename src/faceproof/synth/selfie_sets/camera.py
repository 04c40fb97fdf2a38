"""A cheap camera. It is not told what it looks at, so it treats both classes alike."""

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.synth.morph_sets.varied.effects import add_noise, grade, jpeg, log_uniform, sharpen
from faceproof.synth.selfie_sets import painting
from faceproof.synth.selfie_sets.painting import FaceSpot
from faceproof.types import Pixels

METERED_SHARE = 0.8
BRIGHTEST_FACE = 205


def photographed(rng: Generator, rgb: Pixels, face: FaceSpot) -> Pixels:
    """Exposure, flare, vignetting, softness, shake, noise, sharpening and compression."""
    size = painting.size_of(rgb)
    flare = rng.choice([0, 0, 15, 55]) * rng.random() * np.exp(rng.normal(0, 0.12, 3))
    rgb = painting.toned(grade(rng, _metered(rng, rgb, face), rng.uniform(0.2, 1)), 1, 1, flare)
    if rng.random() < 0.3:
        bright = cv2.subtract(cv2.resize(rgb, (24, 24)), (170, 170, 170, 0))
        bloom = cv2.resize(painting.blurred(bright, rng.uniform(1, 4)), size)
        rgb = cv2.addWeighted(rgb, 1, bloom, rng.uniform(0.3, 1.2), 0)
    if rng.random() < 0.4:
        ramp = np.linspace(-1, 1, 16) ** 2
        falloff = np.add.outer(ramp, ramp)[..., None] * rng.normal(rng.uniform(0.05, 0.25), 0.02, 3)
        field = cv2.resize(np.clip(128 * (1.08 - falloff), 0, 255).astype(np.uint8), size)
        rgb = cv2.multiply(rgb, field, scale=1 / 128)
    if rng.random() < 0.12:
        rgb = cv2.blur(rgb, rng.permutation([1, int(rng.integers(3, 8))]).tolist())
    rgb = painting.blurred(rgb, log_uniform(rng, 0.25, 1.6))
    if rng.random() < 0.7:
        rgb = add_noise(rng, rgb, log_uniform(rng, 0.7, 7))
    if rng.random() < 0.4:
        rgb = sharpen(rgb, rng.uniform(0.7, 1.6), rng.uniform(0.3, 1.5))
    return jpeg(rgb, int(rng.integers(35, 96)))


def _metered(rng: Generator, rgb: Pixels, face: FaceSpot) -> Pixels:
    """Automatic black level and exposure, which stop short of burning the face out."""
    sample = rgb[::8, ::8]
    black = min(float(np.percentile(sample, 1)), 70) * rng.uniform(0.5, 1.15)
    gain = (rng.uniform(60, 170) / max(float(sample.mean()) - black, 8)) ** METERED_SHARE
    patch = cv2.getRectSubPix(rgb, (round(face.height / 2),) * 2, (face.x, face.y))
    gain = min(gain, BRIGHTEST_FACE / max(float(patch.mean()) - black, 8))
    return cv2.addWeighted(rgb, gain, rgb, 0, -gain * black)
