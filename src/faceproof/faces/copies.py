"""Copies of one photo: a passport's small, faint ghost image, or a photo passed off as a selfie."""

import cv2
import numpy as np

from faceproof.faces.crop import Region, crop
from faceproof.faces.scene import Scene
from faceproof.types import Face, Floats, Pixels

MAX_WIDTH_SHARE = 0.8
# A faint, overprinted copy correlates over 0.9; a stranger in the same pose and light, under 0.8.
GHOST_CORRELATION = 0.85
# At the finer size, a resized or recompressed copy is over 0.99; a studio's next shot, under 0.95.
SAME_PHOTO_CORRELATION = 0.97
GHOST_SIZE, SAME_PHOTO_SIZE, SLACK = 64, 160, 3
SIDE_IN_SPREADS = 4.2


def is_ghost_image(scene: Scene, face: Face) -> bool:
    """Whether `face`, one of `scene.faces`, is a smaller copy of the very photo of the main face.

    Example: `[face for face in scene.faces if not is_ghost_image(scene, face)]`.
    """
    main = scene.faces[0]
    if face.width > MAX_WIDTH_SHARE * main.width:
        return False
    photo, copy = (_detail(scene.capture.rgb, each, GHOST_SIZE) for each in (main, face))
    return _correlation(photo, copy) > GHOST_CORRELATION


def is_same_photo(first: Scene, second: Scene) -> bool:
    """Whether the main faces of two scenes are copies of one photo, mirrored or not."""
    photo, copy = (_detail(s.capture.rgb, s.faces[0], SAME_PHOTO_SIZE) for s in (first, second))
    views = (copy, cv2.flip(copy, 1))
    return any(_correlation(photo, view) > SAME_PHOTO_CORRELATION for view in views)


def _correlation(photo: Floats, copy: Floats) -> float:
    start = np.array([[1, 0, SLACK], [0, 1, SLACK]], np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    try:
        correlation, _ = cv2.findTransformECC(
            copy[SLACK:-SLACK, SLACK:-SLACK], photo, start, cv2.MOTION_AFFINE, stop, None, 1
        )
    except cv2.error:  # the two are too unlike to be aligned
        return 0.0
    return correlation


def _detail(rgb: Pixels, face: Face, size: int) -> Floats:
    # Unlike the box, the mesh's mean and spread are steady on a faint copy.
    points = face.mesh[:, :2]
    x, y = points.mean(0)
    region = Region(x, y, SIDE_IN_SPREADS * float(np.hypot(*points.std(0))), face.roll)
    grey = cv2.cvtColor(crop(rgb, region, size), cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2.5)
