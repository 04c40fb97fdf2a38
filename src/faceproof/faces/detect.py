"""Face candidates from MediaPipe's BlazeFace detectors."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np

from faceproof.faces.crop import Region, crop, halved
from faceproof.models.runtime import mediapipe_model
from faceproof.models.threads import side_by_side
from faceproof.types import Floats, Pixels

MIN_CONFIDENCE = 0.2
# The smallest face looked for: this many pixels, or this share of a large picture's long side.
SMALLEST_FACE = 60
SMALLEST_FACE_SHARE = 60 / 1280
# The detectors start to miss faces narrower than this in their input; in a crowd they need more.
SMALLEST_SEEN, SMALLEST_SEEN_IN_CROWD = 13.5, 21.0
# The full-range detector sees a face best at the first width, and starts to lose it at the second.
BEST_SEEN, LARGEST_SEEN = 55, 130
UNMISTAKABLE = 0.75
SAME_FACE_DISTANCE = 0.4
# The networks take any input whose sides are multiples of this.
STEP = 32
# A picture is shrunk by up to this share of a step more, if that spares the whole step.
SQUEEZE = 0.1


@dataclass(frozen=True)
class Candidate:
    region: Region
    confidence: float


@dataclass(frozen=True)
class BlazeFace:
    stem: str
    size: int  # of the square that it was trained on
    grids: tuple[tuple[int, int], ...]  # pixels a cell, anchors a cell

    def detect(self, rgb: Pixels, view: Region, columns: int, rows: int) -> list[Candidate]:
        """Faces in the middle `columns` by `rows` of `view`; the larger of the two spans it."""
        size = max(columns, rows)
        left, top = (size - columns) // 2, (size - rows) // 2
        pixels = crop(rgb, view, size, cv2.BORDER_CONSTANT)[top : top + rows, left : left + columns]
        offsets, logits = mediapipe_model(self.stem)(pixels[None] / np.float32(127.5) - 1)
        logits = logits.ravel()
        likely = np.flatnonzero(logits > math.log(MIN_CONFIDENCE / (1 - MIN_CONFIDENCE)))
        pairs = offsets[0, likely].reshape(-1, 8, 2)
        anchors = _anchors(self.grids, columns, rows)[likely, None] + (left, top)
        points = view.to_picture((pairs[:, [0, 2, 3]] + anchors) / size)
        across, down = (points[:, 2] - points[:, 1]).T
        sides = pairs[:, 1].max(axis=1) * view.side / size
        regions = np.column_stack([points[:, 0], sides, np.arctan2(down, across)]).tolist()
        confidences = (1 / (1 + np.exp(-logits[likely]))).tolist()
        return distinct(
            [Candidate(Region(*r), c) for r, c in zip(regions, confidences, strict=True)]
        )

    def search(self, rgb: Pixels, scale: float, angle: float, margin: float = 1) -> list[Candidate]:
        """Faces in the whole picture, turned by quarter turns and seen at about `scale`."""
        height, width = rgb.shape[:2]
        sides = (height, width) if round(math.sin(angle)) else (width, height)
        columns, rows = (
            STEP * max(math.ceil(s * margin * scale / STEP - SQUEEZE), 1) for s in sides
        )
        scale = min(columns / sides[0], rows / sides[1]) / margin
        view = Region(width / 2, height / 2, max(columns, rows) / scale, angle)
        return self.detect(rgb, view, columns, rows)


FULL_RANGE = BlazeFace("face_detection_full_range_sparse", 192, ((4, 1),))
SHORT_RANGE = BlazeFace("face_detection_short_range", 128, ((8, 2), (16, 6)))
# This lets the short-range detector see a face that fills the frame.
CLOSE_UP_MARGIN = 1.3


@cache
def _anchors(grids: tuple[tuple[int, int], ...], columns: int, rows: int) -> Floats:
    layers = []
    for cell, repeats in grids:
        centres = np.meshgrid(np.arange(cell / 2, columns, cell), np.arange(cell / 2, rows, cell))
        layers.append(np.repeat(np.dstack(centres).reshape(-1, 2), repeats, axis=0))
    return np.concatenate(layers)


def same_face(first: Region, second: Region, distance: float = SAME_FACE_DISTANCE) -> bool:
    near = math.hypot(first.x - second.x, first.y - second.y)
    small, large = sorted((first.side, second.side))
    return near < distance * large and small > large / 3


def _same_box(first: Region, second: Region) -> bool:
    """A torso is sometimes taken for a face, and must not stand in for a real one upon it."""
    return same_face(first, second) and 1 / 2 < first.side / second.side < 2


def distinct(candidates: list[Candidate]) -> list[Candidate]:
    """The most confident candidate for each face, most confident first."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: -c.confidence):
        if not any(_same_box(candidate.region, other.region) for other in kept):
            kept.append(candidate)
    return kept


def smallest_face(rgb: Pixels) -> float:
    return max(SMALLEST_FACE, SMALLEST_FACE_SHARE * max(rgb.shape[:2]))


def detect_all(rgb: Pixels, angle: float = 0.0) -> list[Candidate]:
    """Faces of every size in the picture turned by `angle`, a number of quarter turns."""
    short_side, long_side = sorted(rgb.shape[:2])
    whole, fine = FULL_RANGE.size / long_side, SMALLEST_SEEN / smallest_face(rgb)
    small, shrink = halved(rgb, 1 / max(whole, fine))
    # Each network alone misses some small faces, but seldom the same ones.
    looks = [(SHORT_RANGE, fine)] * (fine > whole) + [(FULL_RANGE, whole)]
    searches = (partial(each.search, small, shrink * scale, angle) for each, scale in looks)
    found = [candidate for candidates in side_by_side(searches) for candidate in candidates]
    close_up = CLOSE_UP_MARGIN * long_side / shrink
    sure = [candidate.region.side for candidate in found if candidate.confidence > UNMISTAKABLE]
    nothing_larger = fine > whole and short_side * whole < LARGEST_SEEN
    if not any(nothing_larger or side > close_up / 8 for side in sure):
        found += SHORT_RANGE.search(small, SHORT_RANGE.size / close_up, angle, CLOSE_UP_MARGIN)
    return [replace(c, region=c.region.enlarged(shrink)) for c in distinct(found)]


def detect_closer(rgb: Pixels, angle: float = 0.0) -> list[Candidate]:
    """The smallest faces again, from closer. Nothing if `detect_all` was that close."""
    scale = SMALLEST_SEEN_IN_CROWD / smallest_face(rgb)
    closer = scale * max(rgb.shape[:2]) > FULL_RANGE.size
    return FULL_RANGE.search(rgb, scale, angle) if closer else []


def confidence_in(rgb: Pixels, face: Region) -> float:
    """The detector's confidence that `face` is one, from a view that is centred and level on it."""
    size = FULL_RANGE.size
    view = Region(face.x, face.y, face.side * size / BEST_SEEN, face.angle)
    found = FULL_RANGE.detect(rgb, view, size, size)
    return max((c.confidence for c in found if _same_box(c.region, face)), default=0.0)
