"""Whether two renderings show the same picture, and whether an area could show a face at all."""

import cv2
import numpy as np
from numpy.typing import NDArray

from faceproof.types import Pixels

# Fine enough to show an altered face on a scanned page.
COMPARED_LONG_SIDE = 1024
# In grey levels. Compression and resampling stay under it; another face in the same pose does not.
COPY_TOLERANCE = 14


def grey(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def reduced(rgb: Pixels) -> Pixels:
    """As much of a picture as `is_copy` looks at."""
    scale = min(1, COMPARED_LONG_SIDE / max(rgb.shape))
    size = [max(1, round(scale * side)) for side in rgb.shape[1::-1]]
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def is_copy(shown: Pixels, original: Pixels) -> bool:
    """Whether grey `shown` is `original`, at any size, turned or mirrored, and nothing more."""
    long_side = min(max(shown.shape), max(original.shape), COMPARED_LONG_SIDE)
    height, width = (max(1, round(side * long_side / max(shown.shape))) for side in shown.shape)
    if min(height, width) < 8:
        return False
    seen = _smoothed(shown, width, height)
    if _agrees_mirrored(seen, _smoothed(original, width, height)):
        return True
    return _agrees_mirrored(seen, _smoothed(original, height, width).T)


def solid_areas(marked: NDArray[np.bool_], side: int) -> NDArray[np.bool_]:
    """The marked pixels that lie in a marked square of this side, as lines and text do not."""
    square = np.ones((side | 1, side | 1), np.uint8)
    return cv2.morphologyEx(marked.view(np.uint8), cv2.MORPH_OPEN, square, borderValue=0) > 0


def _smoothed(picture: Pixels, width: int, height: int) -> Pixels:
    return cv2.blur(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), (3, 3))


def _agrees_mirrored(seen: Pixels, expected: Pixels) -> bool:
    # Each pixel may come from any neighbour: two renderers round positions differently.
    low, high = cv2.erode(expected, None), cv2.dilate(expected, None)
    # They also sharpen edges, such as a scanned letter's, differently.
    allowed = COPY_TOLERANCE + (high - low) // 4
    for view in (seen, seen[::-1], seen[:, ::-1], seen[::-1, ::-1]):
        excess = np.maximum(cv2.subtract(view, high), cv2.subtract(low, view))
        if (excess <= allowed)[3:-3, 3:-3].all():
            return True
    return False
