"""The ways in which a blended face is matched in colour and set into one person's photo."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.landmarks68 import MESH_AS_68
from faceproof.synth.morph_sets.varied import effects
from faceproof.types import Floats, Pixels

POISSON_SIZE = 96
RAMP_SIZE = 192
LEVELS = np.arange(256)

# Takes the face, the host photo and the outline of what is pasted; returns the spliced photo.
Seam = Callable[[Generator, Pixels, Pixels, Floats], Pixels]


def face_patch(rng: Generator, points: Floats) -> Floats:
    """The outline of what is pasted: from just over the brows to the whole forehead."""
    forehead = rng.uniform(0.1, 1.0)
    brows = points[[70, 105, 107, 336, 334, 300]]
    top = (1 - forehead) * brows + forehead * points[[54, 67, 109, 338, 297, 284]]
    outline = np.vstack([points[MESH_AS_68[:17]], top])
    centre = points[168]
    return centre + rng.uniform(0.8, 1.0) * (outline - centre)


def equalised(rng: Generator, rgb: Pixels, target: Pixels, patch: Floats) -> Pixels:
    """`rgb` with the colours that `target` has inside `patch`: by mean, spread or histogram."""
    step = 4
    inside = effects.hull(patch / step, len(rgb[::step])) > 0
    have, want = (picture[::step, ::step][inside] for picture in (rgb, target))
    method = rng.choice(["mean", "spread", "histogram"])
    if method == "histogram":
        ranks = np.linspace(0, len(have) - 1, 24).astype(int)
        old, new = (
            np.pad(np.sort(levels, 0, "stable")[ranks], ((1, 1), (0, 0)), constant_values=(0, 255))
            for levels in (have, want)
        )
        table = np.column_stack([np.interp(LEVELS, old[:, c], new[:, c]) for c in range(3)])
    else:
        gain = (want.std(0) + 1) / (have.std(0) + 1) if method == "spread" else 1
        table = (LEVELS[:, None] - have.mean(0)) * gain + want.mean(0)
    return cv2.LUT(rgb, np.clip(table + 0.5, 0, 255).astype(np.uint8)[None])


def feathered(rng: Generator, face: Pixels, host: Pixels, patch: Floats) -> Pixels:
    alpha = effects.soft_hull(patch, len(host), len(host) * rng.uniform(0.006, 0.025))
    return effects.mix(equalised(rng, face, host, patch), host, alpha)


def ramp(rng: Generator, face: Pixels, host: Pixels, patch: Floats) -> Pixels:
    """The face fades in with the distance from its outline, over the host's background.

    Ferrara, Franco and Maltoni, "Decoupling texture blending and shape warping in face morphing".
    """
    inside = effects.hull(patch * RAMP_SIZE / len(host), RAMP_SIZE)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3) / (RAMP_SIZE * rng.uniform(0.015, 0.09))
    if rng.random() < 0.6:
        face = equalised(rng, face, host, patch)
    return effects.mix(face, host, cv2.resize(np.minimum(depth, 1), host.shape[:2]))


def poisson(rng: Generator, face: Pixels, host: Pixels, patch: Floats) -> Pixels:
    # Poisson cloning adds a smooth correction to the patch, so a small copy is enough to find it.
    size, small = len(host), POISSON_SIZE
    front, back = (effects.shrunk(picture, small) for picture in (face, host))
    centre = patch.mean(0)
    outline = np.clip((centre + 1.08 * (patch - centre)) * small / size, 2, small - 3)
    mask = 255 * effects.hull(outline, small)
    left, top, width, height = cv2.boundingRect(mask)
    middle = (left + width // 2, top + height // 2)
    cloned = cv2.seamlessClone(front, back, mask, middle, cv2.NORMAL_CLONE)
    correction = cv2.resize(cv2.subtract(cloned, front, dtype=cv2.CV_16S), (size, size))
    alpha = effects.soft_hull(patch, size, size * rng.uniform(0.003, 0.008))
    return effects.mix(cv2.add(face, correction, dtype=cv2.CV_8U), host, alpha)


def multiband(rng: Generator, face: Pixels, host: Pixels, patch: Floats) -> Pixels:
    """Each band of detail is blended over a seam as wide as the band is coarse."""
    size = len(host)
    gap, result = face.astype(np.float32) - host, host.astype(np.float32)
    for sigma in size * rng.uniform(0.002, 0.004) * np.array([1, 3, 9]):
        coarse = cv2.GaussianBlur(gap, (0, 0), sigma)
        result += (gap - coarse) * effects.soft_hull(patch, size, 2 * sigma)[..., None]
        gap = coarse
    return np.clip(result + 0.5, 0, 255).astype(np.uint8)
