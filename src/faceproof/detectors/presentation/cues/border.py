"""From colour: the straight edges of a print, which tell it from someone who stands in front."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.faces.crop import Region, crop
from faceproof.types import Face, Floats, Pixels

# Places are in face widths from the middle of the face.
SPAN = 4.5
CELLS = 160
SLOPES = np.linspace(-0.25, 0.25, 15)
FAINT_CONTRAST = 0.06


@dataclass(frozen=True)
class BorderSide:
    upright: bool
    distances: tuple[float, float]
    extent: tuple[float, float]


SIDES = (
    BorderSide(True, (-1.5, -0.6), (-0.8, 0.7)),
    BorderSide(True, (0.6, 1.5), (-0.8, 0.7)),
    BorderSide(False, (-1.7, -0.7), (-0.65, 0.65)),
    BorderSide(False, (0.7, 2.0), (-0.65, 0.65)),
)


def face_span(face: Face) -> float:
    """The face's width in pixels, as it would be if the head were not turned."""
    return max(face.width, face.height / 1.2)


def measure_border(rgb: Pixels, face: Face) -> float:
    """The share of four straight lines around the face that lies on edges."""
    region = Region(*face.centre, SPAN * face_span(face))
    light = np.sqrt(crop(rgb, region, CELLS), dtype=np.float32)
    light = cv2.GaussianBlur(light, (0, 0), 0.7)
    across, down = (cv2.Sobel(light, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    # Where two colours are equally bright, one channel still shows their edge.
    channel = (across**2 + down**2).argmax(axis=2, keepdims=True)
    gradient = np.dstack([np.take_along_axis(each, channel, 2) for each in (across, down)])
    # The crop repeats the picture's rim beyond it, in streaks that would pass for edges.
    steps = ((np.arange(CELLS) + 0.5) / CELLS - 0.5) * region.side
    x, y = region.x + steps, region.y + steps
    gradient[(y < 0) | (y > rgb.shape[0])] = gradient[:, (x < 0) | (x > rgb.shape[1])] = 0
    return float(np.mean([_best_line(gradient, side) for side in SIDES]))


def _best_line(gradient: Floats, side: BorderSide) -> float:
    """The share of the best line that lies on an edge."""
    cell = SPAN / CELLS
    along = np.linspace(*side.extent, 32)
    away = np.arange(*side.distances, cell)[:, None] + SLOPES[:, None, None] * along
    axes = slice(None, None, 1 if side.upright else -1)
    points = np.stack([away, np.broadcast_to(along, away.shape)][axes], axis=-1)
    points = (points / cell + CELLS / 2).astype(np.int32)
    steep, lengthwise = np.moveaxis(gradient[points[..., 1], points[..., 0]][..., axes], -1, 0)
    lengthwise = lengthwise + SLOPES[:, None, None] * steep
    shares = (abs(steep) > FAINT_CONTRAST + 5 * abs(lengthwise)).mean(axis=2)
    return float(shares.max())
