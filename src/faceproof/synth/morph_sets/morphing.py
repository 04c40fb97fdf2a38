"""Delaunay morphing of two pictures of one size."""

from functools import lru_cache

import cv2
import numpy as np

from faceproof.types import Floats, Pixels

# The warp is worked out on a grid this coarse and interpolated between its nodes.
GRID_STEP = 4
SUBPIXEL_BITS = 4
# In square pixels. A flatter triangle has no shape to map, so it is left out.
SMALLEST_AREA = 1e-3


def morph(
    first: Pixels,
    second: Pixels,
    first_points: Floats,
    second_points: Floats,
    *,
    blend: float = 0.5,
    warp: float = 0.5,
) -> Pixels:
    """`blend` is the second picture's share of the colour, and `warp` its share of the shape."""
    target = (1 - warp) * first_points + warp * second_points
    warped = warp_to([first, second], [first_points, second_points], target)
    return cv2.addWeighted(warped[0], 1 - blend, warped[1], blend, 0)


def warp_to(
    pictures: list[Pixels],
    points: list[Floats],
    target: Floats,
    interpolation: int = cv2.INTER_LINEAR,
) -> list[Pixels]:
    """Move each picture's landmarks to `target`, triangle by triangle. The frame stays put."""
    height, width = pictures[0].shape[:2]
    frame = frame_points(width, height)
    inside = ((target > 0) & (target < (width, height))).all(axis=1)
    nodes = np.vstack([target[inside], frame]).astype(np.float32)
    triangles = triangulate(nodes)
    corners = np.concatenate([nodes[triangles], np.ones((len(triangles), 3, 1))], axis=2)
    solid = abs(np.linalg.det(corners)) > 2 * SMALLEST_AREA
    triangles, solver = triangles[solid], np.linalg.inv(corners[solid])
    owner, x, y = _rasterise(nodes[triangles], width, height)
    warped = []
    for picture, source in zip(pictures, points, strict=True):
        shifts = np.vstack([(source - target)[inside], np.zeros_like(frame)])
        # As complex numbers, the shifts across and down are gathered in one pass.
        affine = (solver @ shifts[triangles]).astype(np.float32).view(np.complex64)[..., 0]
        by_x, by_y, constant = (terms.take(owner) for terms in affine.T)
        coarse = (by_x * x + by_y * y + constant)[..., None].view(np.float32)
        field = cv2.resize(coarse, (width, height))
        field += _pixel_grid(width, height)
        warped.append(cv2.remap(picture, field, None, interpolation, None, cv2.BORDER_REFLECT))
    return warped


def frame_points(width: int, height: int) -> Floats:
    """A picture's corners and the middles of its sides."""
    shares = [(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)]
    return np.array(shares) * (width, height)


def triangulate(nodes: Floats) -> np.ndarray:
    """The Delaunay triangles of float32 `nodes`, as rows of three indices."""
    # OpenCV drops hull triangles that touch its outer frame, so that frame is set far away.
    reach = 10 * int(abs(nodes).max() + 1)
    subdivision = cv2.Subdiv2D((-reach, -reach, 2 * reach, 2 * reach))
    subdivision.insert(nodes.tolist())
    places = np.ascontiguousarray(nodes).view(np.complex64).ravel()
    order = places.argsort()
    return order[places[order].searchsorted(subdivision.getTriangleList().view(np.complex64))]


@lru_cache(maxsize=2)
def _pixel_grid(width: int, height: int) -> Floats:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def _rasterise(corners: Floats, width: int, height: int) -> tuple[np.ndarray, Floats, Floats]:
    """The triangle that each grid node lies in, and the nodes' x and y."""
    columns, rows = -(-width // GRID_STEP), -(-height // GRID_STEP)
    step = np.array([width / columns, height / rows], np.float32)
    owner = np.zeros((rows, columns), np.int32)
    fixed_point = np.rint((corners / step - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    for number, triangle in enumerate(fixed_point):
        cv2.fillConvexPoly(owner, triangle, number, shift=SUBPIXEL_BITS)
    x = (np.arange(columns, dtype=np.float32) + 0.5) * step[0]
    y = (np.arange(rows, dtype=np.float32) + 0.5) * step[1]
    return owner.astype(np.intp), x[None, :], y[:, None]
