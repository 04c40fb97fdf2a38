"""The ways in which morphing tools bring two faces into one shape."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.landmarks68 import MESH_AS_68
from faceproof.faces.mesh import FACE_OUTLINE
from faceproof.synth.morph_sets.morphing import warp_to
from faceproof.synth.morph_sets.varied.shot import Shot
from faceproof.types import Floats, Pixels

# Further mesh points, as a detailed template has: brows, lids, nostrils, cheeks and lips.
CONTOURS = [
    46, 53, 52, 65, 55, 285, 295, 282, 283, 276, 159, 145, 386, 374, 157, 161, 384, 388, 27, 28,
    29, 257, 258, 259, 23, 253, 129, 358, 48, 278, 64, 294, 98, 327, 1, 19, 198, 420, 188, 412,
    205, 425, 50, 280, 216, 436, 200, 175, 9, 151, 40, 270, 91, 321,
]  # fmt: skip
DENSE = sorted({*MESH_AS_68, *CONTOURS, *FACE_OUTLINE})
FLOW_SIZE = 256
FIELD_SIZE = 64
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])

# Takes two shots and the second's share of the shape; returns both pictures in that shape.
Warper = Callable[[Generator, Shot, Shot, float], tuple[Pixels, Pixels]]


def between(first: Shot, second: Shot, warp: float) -> Floats:
    return (1 - warp) * first.points + warp * second.points


def sparse(rng: Generator, first: Shot, second: Shot, warp: float) -> tuple[Pixels, Pixels]:
    return _triangles(rng, first, second, warp, MESH_AS_68, error=rng.uniform(0, 0.003))


def dense(rng: Generator, first: Shot, second: Shot, warp: float) -> tuple[Pixels, Pixels]:
    """Many landmarks and, half the time, optical flow to line up irises, brows and nostrils."""
    host, guest = _triangles(rng, first, second, warp, DENSE, error=0)
    if rng.random() < 0.5:
        return host, guest
    greys = [
        cv2.cvtColor(cv2.resize(rgb, (FLOW_SIZE, FLOW_SIZE)), cv2.COLOR_RGB2GRAY)
        for rgb in (host, guest)
    ]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(0)
    shift = cv2.GaussianBlur(np.clip(flow.calc(*greys, None), -6, 6), (0, 0), rng.uniform(1.5, 4))
    return host, displace(guest, shift * len(host) / FLOW_SIZE)


def spline(rng: Generator, first: Shot, second: Shot, warp: float) -> tuple[Pixels, Pixels]:
    """A thin-plate spline in place of triangles."""
    nodes, gaps, grid = _nodes_gaps_and_grid(first, second, warp)

    def basis(points: Floats) -> Floats:
        squared = ((points[:, None] - nodes) ** 2).sum(-1)
        return np.hstack([squared * np.log(squared + 1e-12), points, np.ones((len(points), 1))])

    at_nodes = basis(nodes)
    constraints = np.hstack([at_nodes[:, -3:].T, np.zeros((3, 3))])
    system = np.vstack([at_nodes + 1e-4 * np.eye(*at_nodes.shape), constraints])
    weights = np.linalg.solve(system, np.vstack([gaps, np.zeros((3, 2))]))
    return _meet(first, second, warp, basis(grid) @ weights)


def field(rng: Generator, first: Shot, second: Shot, warp: float) -> tuple[Pixels, Pixels]:
    """Every landmark pulls every pixel, by inverse distance, as in Beier and Neely's morphing."""
    nodes, gaps, grid = _nodes_gaps_and_grid(first, second, warp)
    pull = (((grid[:, None] - nodes) ** 2).sum(-1) + 1e-4) ** -2
    return _meet(first, second, warp, pull @ gaps / pull.sum(1, keepdims=True))


def displace(rgb: Pixels, shift: Floats) -> Pixels:
    """A square picture, each pixel taken from `shift` away. `shift` may be coarser than it."""
    flow = cv2.resize(shift.astype(np.float32), rgb.shape[:2], interpolation=cv2.INTER_CUBIC)
    interpolation = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    return cv2.remap(rgb, flow, None, interpolation, None, cv2.BORDER_REFLECT)


def any_interpolation(rng: Generator) -> int:
    return cv2.INTER_LINEAR if rng.random() < 0.6 else cv2.INTER_CUBIC


def _triangles(
    rng: Generator, first: Shot, second: Shot, warp: float, used: list[int], error: float
) -> tuple[Pixels, Pixels]:
    """`error` is the landmark detector's, as a share of the picture's side."""
    points = first.points[used]
    others = second.points[used] + rng.normal(0, error * len(first.rgb), points.shape)
    target = (1 - warp) * points + warp * others
    pictures = [first.rgb, second.rgb]
    host, guest = warp_to(pictures, [points, others], target, any_interpolation(rng))
    return host, guest


def _nodes_gaps_and_grid(first: Shot, second: Shot, warp: float) -> tuple[Floats, Floats, Floats]:
    """Landmarks and a grid from 0 to 1, and the pixels between the two faces at each landmark."""
    nodes = np.vstack([between(first, second, warp)[DENSE] / len(first.rgb), CORNERS])
    gaps = np.vstack([(second.points - first.points)[DENSE], np.zeros_like(CORNERS)])
    axis = (np.arange(FIELD_SIZE) + 0.5) / FIELD_SIZE
    return nodes, gaps, np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def _meet(first: Shot, second: Shot, warp: float, gaps: Floats) -> tuple[Pixels, Pixels]:
    gap = gaps.reshape(FIELD_SIZE, FIELD_SIZE, 2)
    return displace(first.rgb, -warp * gap), displace(second.rgb, (1 - warp) * gap)
