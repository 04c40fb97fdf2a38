"""What studios and sitters do to honest photos. Morphs get the same; nothing here knows which."""

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.mesh import FACE_OUTLINE
from faceproof.synth.morph_sets.varied import effects
from faceproof.synth.morph_sets.varied.shot import BROWS, EYES, LIPS, NOSTRILS, Shot
from faceproof.types import Floats, Pixels

MASK_SIZE = 160


def retouch(rng: Generator, shot: Shot) -> Shot:
    if rng.random() < 0.22:
        shot = _smooth_skin(rng, shot)
    if rng.random() < 0.1:
        shot = _make_up(rng, shot)
    return shot


def cover_head(rng: Generator, shot: Shot) -> Shot:
    """A scarf or hood that leaves only the face, or a flat mask of the same shape."""
    size, outline = len(shot.rgb), shot.points[FACE_OUTLINE]
    centre = outline.mean(0)
    if rng.random() < 0.4:
        turn = np.linspace(0, 2 * np.pi, 48)
        outline = centre + np.ptp(outline, 0) / 2 * np.column_stack([np.cos(turn), np.sin(turn)])
    opening = centre + rng.uniform(0.9, 1.08, 2) * (outline - centre)
    colour = rng.uniform(10, 250) + rng.normal(0, rng.choice([0, 8, 45]), 3)
    folds = cv2.resize(effects.noise(rng, 12, 32, 3)[..., 0], (96, 96), None, 0, 0, cv2.INTER_CUBIC)
    if rng.random() < 0.5:
        folds = cv2.rotate(folds, cv2.ROTATE_90_CLOCKWISE)
    cloth = colour * (1 + rng.choice([0, 0.08, 0.2]) * folds[..., None])
    cloth = cv2.resize(np.clip(cloth, 0, 255).astype(np.uint8), (size, size))
    alpha = cv2.GaussianBlur(
        effects.hull(opening, size) * np.float32(1), (0, 0), rng.uniform(0.4, 3)
    )
    return shot.showing(effects.mix(shot.rgb, cloth, alpha))


def denoise(rgb: Pixels, radius: float, limit: float) -> Pixels:
    """Takes away detail of up to `limit` levels and keeps edges, as a surface blur does."""
    detail = cv2.subtract(rgb, cv2.GaussianBlur(rgb, (0, 0), radius), dtype=cv2.CV_16S)
    return cv2.subtract(rgb, detail.clip(-round(limit), round(limit)), dtype=cv2.CV_8U)


def _smooth_skin(rng: Generator, shot: Shot) -> Shot:
    """Blemishes go and features stay. Some retouchers then put the pores back."""
    rgb, unit = shot.rgb, len(shot.rgb) / 600
    smooth = denoise(rgb, unit * rng.uniform(1.5, 5), effects.log_uniform(rng, 3, 25))
    if rng.random() < 0.35:
        pores = cv2.subtract(rgb, cv2.GaussianBlur(rgb, (0, 0), unit), dtype=cv2.CV_16S)
        smooth = cv2.addWeighted(smooth, 1, pores, rng.uniform(0.4, 1), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.5:
        powder = (*np.minimum(shot.skin_colour * rng.uniform(1, 1.2), 255), 0)
        cover = rng.uniform(0.05, 0.35)
        smooth = cv2.add(cv2.convertScaleAbs(smooth, alpha=1 - cover), tuple(cover * np.r_[powder]))
    features = [*EYES, *BROWS, LIPS, NOSTRILS]
    skin = _parts(shot, [FACE_OUTLINE]) * (1 - _parts(shot, features)) * rng.uniform(0.5, 1)
    return shot.showing(effects.mix(smooth, rgb, _feathered(skin, len(rgb), rng.uniform(1, 3))))


def _make_up(rng: Generator, shot: Shot) -> Shot:
    """Redder lips, and brows and eyes that are darker and sharper."""
    rgb, size = shot.rgb, len(shot.rgb)
    lipstick = cv2.multiply(rgb, (rng.uniform(0.9, 1.1), *rng.uniform(0.6, 0.95, 2), 0))
    rgb = effects.mix(lipstick, rgb, _feathered(_parts(shot, [LIPS]), size, 0.8))
    lined = effects.sharpen(rgb, size / 600 * rng.uniform(0.8, 2), rng.uniform(0, 1))
    lined = cv2.convertScaleAbs(lined, alpha=rng.uniform(0.75, 1))
    around = _parts(shot, [*EYES, *BROWS] if rng.random() < 0.5 else list(BROWS))
    return shot.showing(effects.mix(lined, rgb, _feathered(around, size, 1.5)))


def _parts(shot: Shot, parts: list[list[int]]) -> Floats:
    points = shot.points * MASK_SIZE / len(shot.rgb)
    return np.max([effects.hull(points[part], MASK_SIZE) for part in parts], 0) * np.float32(1)


def _feathered(mask: Floats, size: int, sigma: float) -> Floats:
    return cv2.resize(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma), (size, size))
