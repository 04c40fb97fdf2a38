"""The kinds of morph, and bona fide pictures that have been through the same tools."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.faces.landmarks68 import MESH_AS_68
from faceproof.faces.mesh import FACE_OUTLINE
from faceproof.synth.morph_sets.morphing import warp_to
from faceproof.synth.morph_sets.varied import effects
from faceproof.synth.morph_sets.varied.studio import Portrait
from faceproof.types import Floats, Pixels

# Further mesh points, as a detailed template has: brows, lids, nostrils, cheeks and lips.
CONTOURS = [
    46, 53, 52, 65, 55, 285, 295, 282, 283, 276, 159, 145, 386, 374, 157, 161, 384, 388, 27, 28,
    29, 257, 258, 259, 23, 253, 129, 358, 48, 278, 64, 294, 98, 327, 1, 19, 198, 420, 188, 412,
    205, 425, 50, 280, 216, 436, 200, 175, 9, 151, 40, 270, 91, 321,
]  # fmt: skip
DENSE = sorted({*MESH_AS_68, *CONTOURS, *FACE_OUTLINE})
FLOW_SIZE = 288
# How often each feature is retouched, and the mesh points around it.
RETOUCHED = (
    (0.4, ([226, 29, 27, 56, 243, 22, 24], [446, 259, 257, 286, 463, 252, 254])),
    (0.25, ([129, 4, 358, 327, 2, 98],)),
    (0.25, ([57, 37, 267, 287, 314, 84],)),
)

Attack = Callable[[Generator, Portrait, Portrait], Portrait]
Warper = Callable[[Generator, Portrait, Portrait, float], tuple[Pixels, Pixels]]


def sparse(rng: Generator, first: Portrait, second: Portrait, warp: float) -> tuple[Pixels, Pixels]:
    return _triangles(rng, first, second, warp, MESH_AS_68, error=rng.uniform(0, 0.004))


def dense(rng: Generator, first: Portrait, second: Portrait, warp: float) -> tuple[Pixels, Pixels]:
    """Many landmarks and, most often, optical flow to line up irises, brows and nostrils."""
    host, guest = _triangles(rng, first, second, warp, DENSE, error=0)
    if rng.random() < 0.3:
        return host, guest
    greys = [
        cv2.cvtColor(cv2.resize(rgb, (FLOW_SIZE, FLOW_SIZE)), cv2.COLOR_RGB2GRAY)
        for rgb in (host, guest)
    ]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(0)
    shift = cv2.GaussianBlur(np.clip(flow.calc(*greys, None), -6, 6), (0, 0), rng.uniform(1.5, 4))
    return host, _displace(guest, shift * len(host) / FLOW_SIZE)


def smooth(rng: Generator, first: Portrait, second: Portrait, warp: float) -> tuple[Pixels, Pixels]:
    """A thin-plate spline in place of triangles."""
    size = len(first.rgb)
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    nodes = np.vstack([_between(first, second, warp)[DENSE] / size, corners])
    axis = (np.arange(64) + 0.5) / 64
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)

    def basis(points: Floats) -> Floats:
        squared = ((points[:, None] - nodes) ** 2).sum(-1)
        return np.hstack([squared * np.log(squared + 1e-12), points, np.ones((len(points), 1))])

    at_nodes = basis(nodes)
    constraints = np.hstack([at_nodes[:, -3:].T, np.zeros((3, 3))])
    system = np.vstack([at_nodes + 1e-4 * np.eye(*at_nodes.shape), constraints])
    gaps = np.vstack([(second.points - first.points)[DENSE], np.zeros((7, 2))])
    gap = (basis(grid) @ np.linalg.solve(system, gaps)).reshape(64, 64, 2).astype(np.float32)
    return _displace(first.rgb, -warp * gap), _displace(second.rgb, (1 - warp) * gap)


def whole_frame(warper: Warper) -> Attack:
    def attack(rng: Generator, first: Portrait, second: Portrait) -> Portrait:
        warp = _warp_factor(rng)
        blended = _blend(rng, *warper(rng, first, second, warp))
        return Portrait(blended, _between(first, second, warp))

    return attack


def spliced(
    paste: Callable[[Generator, Pixels, Pixels, Floats], Pixels], *warpers: Warper
) -> Attack:
    """The blended face, retouched and set into the first photo, so that no hair or ear ghosts."""

    def attack(rng: Generator, first: Portrait, second: Portrait) -> Portrait:
        warp = 0 if rng.random() < 0.2 else _warp_factor(rng)
        host, guest = warpers[rng.integers(len(warpers))](rng, first, second, warp)
        points = _between(first, second, warp)
        blended = _retouch(rng, _blend(rng, host, guest), host, points)
        if rng.random() < 0.75:
            radius = len(host) / 600 * rng.uniform(0.6, 2.0)
            blended = effects.sharpen(blended, radius, rng.uniform(0.3, 1.1))
        return Portrait(paste(rng, blended, host, _face_patch(rng, points)), points)

    return attack


def feathered(rng: Generator, face: Pixels, host: Pixels, patch: Floats) -> Pixels:
    alpha = effects.soft_hull(patch, len(host), len(host) * rng.uniform(0.006, 0.025))
    inside = (alpha > 0.5).astype(np.uint8)
    offset = np.subtract(cv2.mean(host, inside), cv2.mean(face, inside))
    return effects.mix(cv2.add(face, tuple(offset)), host, alpha)


def poisson(rng: Generator, face: Pixels, host: Pixels, patch: Floats) -> Pixels:
    # Poisson cloning adds a smooth correction to the patch, so a small copy is enough to find it.
    size, small = len(host), 160
    front, back = (
        cv2.resize(p, (small, small), interpolation=cv2.INTER_AREA) for p in (face, host)
    )
    centre = patch.mean(0)
    outline = np.clip((centre + 1.08 * (patch - centre)) * small / size, 2, small - 3)
    mask = np.zeros((small, small), np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(outline.astype(np.int32)), 255)
    left, top, width, height = cv2.boundingRect(mask)
    middle = (left + width // 2, top + height // 2)
    cloned = cv2.seamlessClone(front, back, mask, middle, cv2.NORMAL_CLONE)
    correction = cv2.resize(cloned.astype(np.float32) - front, (size, size))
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


def self_blend(rng: Generator, first: Portrait, second: Portrait) -> Portrait:
    """One photo over a slightly reshaped copy of itself: ghosting with no second face."""
    size = len(first.rgb)
    shift = effects.noise(rng, 48, 48, 8)[..., :2] * np.float32(size * rng.uniform(0.003, 0.008))
    copy = effects.grade(rng, _displace(first.rgb, shift), 0.3)
    blended = _blend(rng, first.rgb, copy)
    return Portrait(
        feathered(rng, blended, first.rgb, _face_patch(rng, first.points)), first.points
    )


def bonafide(rng: Generator, first: Portrait, second: Portrait) -> Portrait:
    """One person, often warped or retouched, so that those tools' traces do not mean morph."""
    rgb, points, size = first.rgb, first.points, len(first.rgb)
    if rng.random() < 0.5:
        points = _between(first, second, rng.uniform(0.05, 0.3))
        rgb = warp_to([rgb], [first.points[MESH_AS_68]], points[MESH_AS_68], _interpolation(rng))[0]
    if rng.random() < 0.1:
        retouched = (
            cv2.addWeighted(rgb, 0.4, cv2.bilateralFilter(rgb, 5, rng.uniform(8, 25), 3), 0.6, 0)
            if rng.random() < 0.5
            else effects.sharpen(rgb, size / 600 * rng.uniform(0.6, 2), rng.uniform(0.2, 0.7))
        )
        rgb = feathered(rng, retouched, rgb, _face_patch(rng, points))
    return Portrait(rgb, points)


# Species, with how often each is drawn. Validation has warps and seams that training lacks.
TRAINING: dict[str, tuple[float, Attack]] = {
    "sparse": (0.12, whole_frame(sparse)),
    "dense": (0.18, whole_frame(dense)),
    "spliced-feathered": (0.20, spliced(feathered, sparse, dense, dense, dense)),
    "spliced-poisson": (0.47, spliced(poisson, sparse, dense, dense, dense)),
    "spliced-self": (0.03, self_blend),
}
VALIDATION: dict[str, tuple[float, Attack]] = {
    "spline": (0.5, whole_frame(smooth)),
    "spliced-multiband": (0.5, spliced(multiband, smooth)),
}


def _between(first: Portrait, second: Portrait, warp: float) -> Floats:
    return (1 - warp) * first.points + warp * second.points


def _warp_factor(rng: Generator) -> float:
    return 0.5 if rng.random() < 0.6 else rng.uniform(0.1, 0.9)


def _blend(rng: Generator, host: Pixels, guest: Pixels) -> Pixels:
    share = 0.5 if rng.random() < 0.6 else rng.uniform(0.3, 0.7)
    return cv2.addWeighted(host, 1 - share, guest, share, 0)


def _retouch(rng: Generator, blended: Pixels, host: Pixels, points: Floats) -> Pixels:
    """Take eyes, nostrils or lips from one person, as an attacker does where they look doubled."""
    size = len(host)
    chosen = [part for chance, parts in RETOUCHED if rng.random() < chance for part in parts]
    if not chosen:
        return blended
    masks = [effects.soft_hull(points[part], size, 0.008 * size) for part in chosen]
    # Only the detail is taken, so the part keeps the blend's colour.
    tone = cv2.blur(cv2.subtract(blended, host, dtype=cv2.CV_16S), (size // 24, size // 24))
    return effects.mix(cv2.add(host, tone, dtype=cv2.CV_8U), blended, np.max(masks, axis=0))


def _interpolation(rng: Generator) -> int:
    return cv2.INTER_LINEAR if rng.random() < 0.5 else cv2.INTER_CUBIC


def _triangles(
    rng: Generator, first: Portrait, second: Portrait, warp: float, used: list[int], error: float
) -> tuple[Pixels, Pixels]:
    """`error` is the landmark detector's, as a share of the picture's side."""
    points = first.points[used]
    others = second.points[used] + rng.normal(0, error * len(first.rgb), points.shape)
    target = (1 - warp) * points + warp * others
    host, guest = warp_to([first.rgb, second.rgb], [points, others], target, _interpolation(rng))
    return host, guest


def _displace(rgb: Pixels, shift: Floats) -> Pixels:
    field = cv2.resize(shift.astype(np.float32), rgb.shape[:2], interpolation=cv2.INTER_CUBIC)
    axis = np.arange(len(rgb), dtype=np.float32)
    field[..., 0] += axis
    field[..., 1] += axis[:, None]
    return cv2.remap(rgb, field, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)


def _face_patch(rng: Generator, points: Floats) -> Floats:
    """The outline of what is pasted: from just over the brows to the whole forehead."""
    forehead = rng.uniform(0.1, 1.0)
    brows = points[[70, 105, 107, 336, 334, 300]]
    top = (1 - forehead) * brows + forehead * points[[54, 67, 109, 338, 297, 284]]
    outline = np.vstack([points[MESH_AS_68[:17]], top])
    centre = points[168]
    return centre + rng.uniform(0.8, 0.96) * (outline - centre)
