"""What happens to a photo on its way into a document. Nothing here knows the label."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.media.images import write_image
from faceproof.synth.morph_sets.varied import effects
from faceproof.types import Pixels

CHIP_BYTES = 15_000
INTERPOLATIONS = (cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_CUBIC, cv2.INTER_LINEAR)


def finish(rng: Generator, rgb: Pixels, size: int, stem: Path) -> tuple[Path, str]:
    """Frame, resize, degrade and save a square picture. Returns the file and what befell it."""
    if rng.random() < 0.5:
        rgb = cv2.flip(rgb, 1)
    if rng.random() < 0.25:
        turn = cv2.getRotationMatrix2D((len(rgb) / 2, len(rgb) / 2), rng.normal(0, 5), 1)
        rgb = cv2.warpAffine(rgb, turn, rgb.shape[:2], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    rgb = cv2.resize(rgb, (size, size), interpolation=int(rng.choice(INTERPOLATIONS)))
    margin = int(size * max(0.0, rng.uniform(-0.12, 0.12)))
    rgb = effects.grade(rng, np.ascontiguousarray(rgb[:, margin : size - margin]), 1)
    if rng.random() < 0.6:
        rgb = effects.sharpen(rgb, rng.uniform(0.6, 1.6), rng.uniform(-0.6, 1.0))
    if rng.random() < 0.22:
        rgb = effects.add_noise(rng, rgb, effects.log_uniform(rng, 0.6, 5))
    if rng.random() < 0.06:
        rgb = effects.saturate(rgb, 0)
    fate = str(
        rng.choice(["digital", "recompressed", "print-scan", "chip"], p=[0.7, 0.17, 0.07, 0.06])
    )
    if fate == "chip":
        return save_as_chip(rgb, stem, int(rng.uniform(CHIP_BYTES, 2 * CHIP_BYTES))), fate
    if fate == "print-scan":
        rgb = print_and_scan(rng, rgb)
    if fate == "recompressed":
        rgb = np.ascontiguousarray(effects.jpeg(rgb, int(rng.integers(40, 90)))[3:, 5:])
    path = stem.with_suffix(".jpg")
    quality = int(rng.triangular(52, 96, 99))
    write_image(path, rgb, quality=quality, subsampling=int(rng.choice([0, 2, 2])))
    return path, fate


def save_as_chip(rgb: Pixels, stem: Path, size: int = CHIP_BYTES) -> Path:
    """JPEG 2000 of about `size` bytes, as a passport's chip holds it."""
    path = stem.with_suffix(".jp2")
    write_image(path, rgb, quality_layers=[max(1.0, rgb.size / size)], irreversible=True, mct=1)
    return path


def print_and_scan(rng: Generator, rgb: Pixels) -> Pixels:
    """Simulated: a colour shift, ink spread, halftone, paper grain and scanner sharpening."""
    height, width = rgb.shape[:2]
    rgb = cv2.GaussianBlur(effects.grade(rng, rgb, 0.7), (0, 0), rng.uniform(0.5, 1.1))
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    frequency, depth = 2 * np.pi / rng.uniform(2.2, 4), rng.uniform(0, 6)
    screens = [
        np.float32(depth) * np.sin(a * x + b * y) * np.sin(a * y - b * x)
        for angle in rng.uniform(0, np.pi) + np.array([0, 0.52, 1.05])
        for a, b in [(float(frequency * np.cos(angle)), float(frequency * np.sin(angle)))]
    ]
    printed = cv2.add(rgb, cv2.merge(screens), dtype=cv2.CV_8U)
    return effects.sharpen(
        effects.add_noise(rng, printed, rng.uniform(1, 4)), 1.5, rng.uniform(0, 1)
    )
