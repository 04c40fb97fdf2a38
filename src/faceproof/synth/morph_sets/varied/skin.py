"""The fine detail of real faces, which generated ones lack and blending halves."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.synth.morph_sets.varied import effects
from faceproof.synth.morph_sets.varied.shot import BEARD, BROWS, LIPS, Shot
from faceproof.types import Floats, Pixels

SUBPIXEL_BITS = 3


def add_skin_detail(rng: Generator, shot: Shot, strength: float, stubble: float) -> Pixels:
    """Pores, blotches, moles and stubble on whatever has the face's colour."""
    size = len(shot.rgb)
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
    grain = effects.noise(rng, size, size, rng.uniform(1, 2.4))
    pores = rng.uniform(0.006, 0.02) * grain[..., 0]
    if stubble:
        beard = effects.soft_hull(shot.points[BEARD], size, size / 50)
        beard *= 1 - effects.soft_hull(shot.points[LIPS], size, size / 200)
        pores += stubble * beard * np.maximum(grain[..., 1] - rng.uniform(0.2, 1.2), 0)
    small = cv2.resize(shot.rgb, (size // 4, size // 4)) + np.float32(1)
    ratio = np.log(small / shot.skin_colour.astype(np.float32))
    hue_gap, shade = np.abs(ratio[..., 0] - ratio[..., 2]), np.abs(ratio[..., 1])
    skin = cv2.resize(np.exp(-((hue_gap / 0.25) ** 2) - (shade / math.log(2.2)) ** 4), (half, half))
    layers = cv2.resize(cv2.merge([pigment * skin, redness * skin, skin]), (size, size))
    layers[..., 2] *= pores
    absorption = strength * np.array([[0.8, 0.1, 1], [1.1, 1.1, 1], [1.3, 0.9, 1]])
    light = cv2.transform(layers, np.column_stack([-absorption, np.ones(3)]))
    return cv2.multiply(shot.rgb, light, dtype=cv2.CV_8U)


def add_brow_hairs(rng: Generator, shot: Shot) -> Pixels:
    """Single hairs that rise near the nose and lie flat toward the temple."""
    size, count = len(shot.rgb), int(effects.log_uniform(rng, 20, 120))
    paths = []
    for brow in BROWS:
        upper, lower = shot.points[brow].reshape(2, 5, 2)
        along, across = rng.uniform(0, 3.6, count), rng.normal(0.45, 0.3, (count, 1))
        top, bottom = (
            np.column_stack([np.interp(along, range(5), axis) for axis in edge.T])
            for edge in (upper, lower)
        )
        rise = 1.1 * np.exp(-along) + 0.35 - 0.2 * along + rng.normal(0, 0.2, count)
        heading = np.column_stack(
            [np.sign(upper[4, 0] - upper[0, 0]) * np.cos(rise), -np.sin(rise)]
        )
        roots = bottom + across * (top - bottom)
        tips = roots + heading * size * rng.uniform(0.008, 0.022, (count, 1))
        paths.append(np.stack([roots, tips], axis=1))
    strands = _strands(rng, np.vstack(paths), size, rng.uniform(30, 110))
    return cv2.multiply(shot.rgb, cv2.merge([255 - strands] * 3), scale=1 / 255)


def add_stray_hair(rng: Generator, rgb: Pixels, person: Floats) -> Pixels:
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
    strands = _strands(rng, paths, size, 170)
    x, y = (roots + 0.06 * (size / 2 - roots)).astype(int).T
    hair = cv2.repeat(np.median(rgb[y, x], axis=0).astype(np.uint8)[None, None], size, size)
    return effects.mix(hair, rgb, strands / np.float32(255) * (1 - person))


def _strands(rng: Generator, paths: Floats, size: int, strongest: float) -> Pixels:
    """The opacity, out of 255, of hairs along `paths`, which is strands x points x 2."""
    opacity = np.zeros((size, size), np.uint8)
    levels = (strongest * rng.uniform(0.2, 1, len(paths))).tolist()
    for path, level in zip(np.rint(2**SUBPIXEL_BITS * paths).astype(np.int32), levels, strict=True):
        cv2.polylines(opacity, [path], False, level, 1, cv2.LINE_AA, SUBPIXEL_BITS)
    return opacity
