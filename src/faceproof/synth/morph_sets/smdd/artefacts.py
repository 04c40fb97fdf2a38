"""The filter that stands in for the paper's black-mouth check and its inspection by eye."""

import cv2
import numpy as np

from faceproof.faces.landmarks68 import OUTER_LIPS
from faceproof.types import Floats, Pixels

VIEW_SIZE = 128
# A pixel under this share of the face's median brightness is black.
BLACK = 0.25
MOST_BLACK_IN_MOUTH = 0.2
# The correlation of the two warped faces' detail. Under it, glasses, teeth or hair show double.
LEAST_AGREEMENT = 0.3
DETAIL_SCALE = 4
# The root-mean-square distance between the two shapes, as a share of their own size.
MOST_DISTORTION = 0.25


def artefact_in(warped: list[Pixels], points: list[Floats], target: Floats) -> str | None:
    """What spoils the blend of two pictures that were warped from `points` to `target`."""
    shapes = [shape - shape.mean(axis=0) for shape in points]
    if np.linalg.norm(shapes[0] - shapes[1]) > MOST_DISTORTION * np.linalg.norm(np.mean(shapes, 0)):
        return "distortion"
    views = [_view(picture) for picture in warped]
    target = target * VIEW_SIZE / len(warped[0])
    face, mouth = _inside(target), _inside(target[OUTER_LIPS])
    blend = (views[0] + views[1]) / 2
    if (blend[mouth] < BLACK * np.median(blend[face])).mean() > MOST_BLACK_IN_MOUTH:
        return "black mouth"
    inner = cv2.erode(face.astype(np.uint8), None, iterations=2) > 0
    details = [view / (cv2.GaussianBlur(view, (0, 0), DETAIL_SCALE) + 10) for view in views]
    if not np.corrcoef(details[0][inner], details[1][inner])[0, 1] >= LEAST_AGREEMENT:
        return "ghosting"
    return None


def _view(picture: Pixels) -> Floats:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (VIEW_SIZE, VIEW_SIZE), interpolation=cv2.INTER_AREA).astype(np.float32)


def _inside(points: Floats) -> np.ndarray:
    mask = np.zeros((VIEW_SIZE, VIEW_SIZE), np.uint8)
    return cv2.fillConvexPoly(mask, cv2.convexHull(points.astype(np.int32)), 1) > 0
