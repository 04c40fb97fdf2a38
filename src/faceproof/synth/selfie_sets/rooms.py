"""What lies behind a person. It is full of frames and edges, which must not pass for an attack."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.crop import halved
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.varied.effects import log_uniform, saturate
from faceproof.synth.selfie_sets import painting
from faceproof.synth.selfie_sets.painting import UNIT_SQUARE, FaceSpot, Size, paint, whole
from faceproof.types import Floats, Pixels

PHOTO_SIDE_PX = 480
PHOTOGRAPHED_SHARE = 0.6


def room(rng: Generator, size: Size, photos: Sequence[Path]) -> Pixels:
    """A part of one of `photos`, or a drawn room; either may have more furniture drawn in."""
    if photos and rng.random() < PHOTOGRAPHED_SHARE:
        canvas, pieces = _part_of_photo(rng, size, photos), rng.choice([0, 0, 3])
    else:
        canvas, pieces = _walls(rng, size), rng.choice([0, 2, 6, 14])
    corners = UNIT_SQUARE * np.array(size, np.float32)
    seen = corners + rng.normal(0, 0.07 * min(size), (4, 2)).astype(np.float32)
    view = cv2.getPerspectiveTransform(corners, seen)
    for _ in range(pieces):
        extent = min(size) * np.exp(rng.uniform(-2.6, 0, 2))
        box = rng.uniform(0, size) + (UNIT_SQUARE - 0.5) * extent
        _furnish(rng, canvas, painting.projected(box, view), photos)
    lit = painting.shaded(rng, canvas, rng.uniform(0.03, 0.25))
    gains = log_uniform(rng, 0.55, 1.6) * np.exp(rng.normal(0, 0.04, 3))
    return painting.blurred(painting.toned(lit, gains), rng.uniform(0, 1.3))


def frame_the_head(rng: Generator, canvas: Pixels, spot: FaceSpot, photos: Sequence[Path]) -> None:
    """A door, window, monitor or chair back, just where the edges of a held picture would be."""
    left, top, right, bottom = rng.uniform((0.5, 0.1, 0.5, 0.3), (1.7, 1.7, 1.7, 3))
    box = (-left, -top) + UNIT_SQUARE * (left + right, top + bottom) + rng.normal(0, 0.04, (4, 2))
    if rng.random() < 0.3:
        first, last = painting.projected([(-left, -top / 2), (right, 5)], spot.moved(0, 0).matrix)
        painting.rounded_box(canvas, (*first, *last), spot.height / 3, paint(rng, 5, 90))
    else:
        _furnish(rng, canvas, painting.projected(box, spot.moved(0, 0).matrix), photos)


def _part_of_photo(rng: Generator, size: Size, photos: Sequence[Path]) -> Pixels:
    return part_of(rng, _photo(photos[int(rng.integers(len(photos)))]), size)


def part_of(rng: Generator, photo: Pixels, size: Size) -> Pixels:
    """Most of `photo`, perhaps mirrored, and in other colours."""
    full = np.array(painting.size_of(photo))
    extent = np.maximum(whole(np.multiply(size, (full / size).min() * rng.uniform(0.6, 1))), 1)
    left, top = rng.integers(full - extent + 1)
    part = cv2.resize(photo[top : top + extent[1], left : left + extent[0]], size)
    part = cv2.flip(part, 1) if rng.random() < 0.5 else part
    return saturate(part, rng.uniform(0.2, 1.3))


@lru_cache(maxsize=512)
def _photo(path: Path) -> Pixels:
    photo = read_image(path)
    return halved(photo, min(photo.shape[:2]) / PHOTO_SIDE_PX)[0]


def _walls(rng: Generator, size: Size) -> Pixels:
    """A far wall, and side walls and a ceiling that run to the frame's edges."""
    colour = paint(rng, 90, 240)
    canvas = painting.pattern(rng, size, colour)
    near, far = rng.uniform((-0.7, -0.5), (0.45, 0.45)), rng.uniform((0.55, 0.9), (1.7, 1.5))
    wall = (near + UNIT_SQUARE * (far - near)) * size + rng.normal(0, 0.04 * min(size), (4, 2))
    outer = wall + 4 * (wall - np.multiply(size, rng.uniform(0.45, 0.8, 2)))
    for side in range(4):
        quad = whole([wall[side - 1], wall[side], outer[side], outer[side - 1]])
        shade = colour * rng.uniform(0.7, 1.2) if rng.random() < 0.75 else paint(rng)
        cv2.fillPoly(canvas, [quad], shade.tolist(), cv2.LINE_AA)
    return canvas


def _furnish(rng: Generator, canvas: Pixels, quad: Floats, photos: Sequence[Path]) -> None:
    """Fill `quad` with a panel, a window, a picture, shelves or a heap of things."""
    style = rng.choice(["panel", "window", "picture", "shelves", "heap"])
    inside = cv2.getPerspectiveTransform(UNIT_SQUARE, quad.astype(np.float32))
    side = float(np.ptp(quad, axis=0).min())
    if style == "heap":
        colour = paint(rng, 10, 180)
        for centre in painting.projected(rng.random((12, 2)), inside):
            axes = whole(side * rng.uniform(0.03, 0.35, 2)).tolist()
            shade = (colour * rng.uniform(0.5, 1.5) if rng.random() < 0.7 else paint(rng)).tolist()
            cv2.ellipse(
                canvas, whole(centre).tolist(), axes, rng.uniform(0, 180), 0, 360, shade, -1
            )
        return
    colour = paint(rng, 225, 255) if style == "window" else paint(rng, 5, 220)
    cv2.fillPoly(canvas, [whole(quad)], colour.tolist(), cv2.LINE_AA)
    if style == "picture":
        size = (96, 96)
        art = _part_of_photo(rng, size, photos) if photos else painting.pattern(rng, size, colour)
        opaque = cv2.cvtColor(art, cv2.COLOR_RGB2RGBA)
        painting.paste(canvas, opaque, inside @ np.diag([1 / size[0], 1 / size[1], 1]))
    elif style == "shelves":
        rows = rng.integers(1, 6)
        for _ in range(5 * rows):
            foot = np.array([rng.uniform(0, 0.9), rng.integers(1, rows + 1) / rows])
            book = foot + UNIT_SQUARE * (rng.uniform(0.02, 0.15), -rng.uniform(0.3, 0.9) / rows)
            cv2.fillPoly(canvas, [whole(painting.projected(book, inside))], paint(rng).tolist())
    if style != "panel" or rng.random() < 0.5:
        edge = paint(rng, 5, 50) if rng.random() < 0.5 else paint(rng)
        thickness = max(1, round(side * rng.uniform(0.01, 0.08)))
        bars = [[(x, 0), (x, 1)] for x in rng.random(rng.integers(4) * (style == "window"))]
        lines = [whole(quad), *(whole(painting.projected(bar, inside)) for bar in bars)]
        cv2.polylines(canvas, lines, True, edge.tolist(), thickness, cv2.LINE_AA)
