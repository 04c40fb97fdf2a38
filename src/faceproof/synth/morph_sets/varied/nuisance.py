"""What happens to a photo on its way into a document. Nothing here knows the label."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from faceproof.synth.morph_sets.varied import effects
from faceproof.synth.morph_sets.varied.retouching import denoise
from faceproof.synth.morph_sets.varied.shot import Shot
from faceproof.types import Floats, Pixels

CHIP_BYTES = 15_000
INTERPOLATIONS = (cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_CUBIC, cv2.INTER_LINEAR)
FATES = {"digital": 0.66, "recompressed": 0.15, "enlarged": 0.07, "print-scan": 0.08, "chip": 0.04}


@dataclass(frozen=True)
class SavedPhoto:
    """A file's content, where the mesh lies in it, and which of `FATES` befell it."""

    content: bytes
    points: Floats
    fate: str

    @property
    def suffix(self) -> str:
        return ".jp2" if self.fate == "chip" else ".jpg"

    def opened(self) -> Shot:
        rgb = cv2.imdecode(np.frombuffer(self.content, np.uint8), cv2.IMREAD_COLOR_RGB)
        return Shot(rgb, self.points)


def finish(rng: Generator, shot: Shot, size: int) -> SavedPhoto:
    """Frame, resize, degrade and save a square picture."""
    shot = _framed(rng, shot, size)
    rgb, points = _developed(rng, shot.rgb), shot.points
    fate = str(rng.choice(list(FATES), p=list(FATES.values())))
    if fate == "chip":
        return SavedPhoto(as_chip(rgb, int(rng.uniform(0.7, 2) * CHIP_BYTES)), points, fate)
    if fate == "print-scan":
        rgb = print_and_scan(rng, rgb)
    if fate == "recompressed":
        rgb, points = effects.jpeg(rgb, int(rng.integers(40, 90)))[3:, 5:], points - (5, 3)
    if fate == "enlarged":
        factor = rng.uniform(0.45, 0.8)
        small = cv2.resize(rgb, None, None, factor, factor, cv2.INTER_AREA)
        small = effects.jpeg(small, int(rng.integers(60, 96)))
        rgb = cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    quality, subsampling = int(rng.triangular(55, 96, 99)), int(rng.choice([0, 2, 2]))
    return SavedPhoto(_encoded(rgb, "JPEG", quality=quality, subsampling=subsampling), points, fate)


def as_chip(rgb: Pixels, size: int = CHIP_BYTES) -> bytes:
    """JPEG 2000 of about `size` bytes, as a passport's chip holds it."""
    layers = [max(1.0, rgb.size / size)]
    return _encoded(rgb, "JPEG2000", quality_layers=layers, irreversible=True, mct=1)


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


def _framed(rng: Generator, shot: Shot, size: int) -> Shot:
    """Tilted, resized and cut, at times so tightly that hair and ears are lost."""
    if rng.random() < 0.2:
        side = len(shot.rgb)
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 4), 1)
        rgb = cv2.warpAffine(shot.rgb, turn, (side, side), None, borderMode=cv2.BORDER_REFLECT)
        shot = Shot(rgb, cv2.transform(shot.points[None], turn)[0])
    shot = shot.resized(size, int(rng.choice(INTERPOLATIONS)))
    face = np.clip(shot.face.box, 0, size)
    tightness = rng.uniform(0, 1, 4) * rng.choice([0, 0.4, 1], p=[0.4, 0.45, 0.15])
    frame = np.array([0, 0, size, size])
    return shot.cropped(*(frame + tightness * (face - frame)).astype(int))


def _developed(rng: Generator, rgb: Pixels) -> Pixels:
    rgb = effects.grade(rng, rgb, 1 if rng.random() < 0.85 else 1.8)
    if rng.random() < 0.12:
        rgb = _hard_contrast(rng, rgb)
    if rng.random() < 0.05:
        rgb = cv2.convertScaleAbs(rgb, alpha=rng.uniform(0.3, 0.7))
    if rng.random() < 0.08:
        rgb = denoise(rgb, rng.uniform(0.8, 2), rng.uniform(2, 8))
    if rng.random() < 0.03:
        rgb = _shaken(rng, rgb)
    if rng.random() < 0.5:
        rgb = effects.sharpen(rgb, rng.uniform(0.6, 1.8), rng.uniform(-0.7, 1.0))
    if rng.random() < 0.2:
        rgb = effects.add_noise(rng, rgb, effects.log_uniform(rng, 0.6, 6))
    return effects.saturate(rgb, 0) if rng.random() < 0.06 else rgb


def _hard_contrast(rng: Generator, rgb: Pixels) -> Pixels:
    """Hair sinks into black and skin burns out, as in a copy of a copy."""
    black, white = rng.uniform(0, 45), rng.uniform(185, 255)
    return cv2.addWeighted(rgb, 255 / (white - black), rgb, 0, -255 * black / (white - black))


def _shaken(rng: Generator, rgb: Pixels) -> Pixels:
    """Camera shake doubles edges too, but all of them and all alike."""
    path = np.zeros((7, 7), np.float32)
    cv2.line(path, (3, 3), rng.integers(7, size=2).tolist(), 1.0)
    return cv2.filter2D(rgb, -1, path / path.sum())


def _encoded(rgb: Pixels, form: str, **options: object) -> bytes:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, form, **options)
    return file.getvalue()
