"""Draws reliefs and limbs through a pinhole camera into one picture and one depth buffer."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from faceproof.synth.tshirt_sets.scene3d.geometry import HeightField, Isometry, blur, ramp, resized
from faceproof.types import Box, Floats, Intrinsics, Pixels

Window = tuple[slice, slice]

# A ray is tested against a relief each time that it has moved this far across it.
MARCH_STEP = 8.0
MOST_STEPS = 24
REFINEMENTS = 2
SHADOW_SHRINK = 4


@dataclass(frozen=True, eq=False)
class Light:
    """Two studio lamps, as unit vectors toward them scaled by their power, and a white room."""

    lamps: Floats
    ambient: float

    def shade(self, x: Floats, y: Floats, z: Floats) -> Floats:
        """Brightness of surfaces with these unit normals; 1 for one that faces the camera."""
        lit = np.sum([np.maximum(x * a + y * b + z * c, 0) for a, b, c in self.lamps.tolist()], 0)
        return (self.ambient + lit) / float(self.ambient - self.lamps[:, 2].sum())


class Canvas:
    """Parts hide each other by depth. Draw far ones first, so that soft edges blend rightly."""

    def __init__(self, camera: Intrinsics, light: Light, wall: Pixels, wall_depth: Floats) -> None:
        self.camera, self.light = camera, light
        self.rgb, self.depth = wall, wall_depth

    def project(self, points: Floats) -> Floats:
        focal, centre = (self.camera.fx, self.camera.fy), (self.camera.cx, self.camera.cy)
        return points[..., :2] / points[..., 2:] * focal + centre

    def box(self, points: Floats) -> Box:
        seen = self.project(points)
        (left, top), (right, bottom) = seen.min(0), seen.max(0)
        return float(left), float(top), float(right), float(bottom)

    def draw_relief(self, relief: HeightField, pose: Isometry) -> None:
        extent = relief.extent
        near, far = float(relief.z.min()) - 0.5, float(relief.z.max()) + 0.5
        corners = product((extent.left, extent.right), (extent.top, extent.bottom), (near, far))
        window = self._window(self.box(pose(list(corners))))
        if window is None:
            return
        columns, rows = self._pixels(window)
        right = (columns - self.camera.cx) / self.camera.fx
        down = (rows - self.camera.cy) / self.camera.fy
        ray_x, ray_y, ray_z = (a * right + (b * down + c) for a, b, c in pose.axes.T.tolist())
        eye_x, eye_y, eye_z = (-pose.origin @ pose.axes).tolist()
        slopes = ray_x / ray_z, ray_y / ray_z
        z = _first_hit(relief, (eye_x, eye_y, eye_z), slopes, near, far)
        x, y = eye_x + (z - eye_z) * slopes[0], eye_y + (z - eye_z) * slopes[1]
        self._lay(
            window,
            extent.sample(relief.colour, x, y),
            extent.sample(self._shading(relief, pose), x, y),
            extent.sample(relief.opacity, x, y, cv2.BORDER_CONSTANT),
            (z - eye_z) / ray_z,
        )

    def draw_limb(
        self,
        ends: Floats,
        radii: tuple[float, ...],
        colour: ArrayLike,
        *,
        hemmed: bool = False,
        creases: Floats | None = None,
    ) -> None:
        """A rounded tube whose `radii` are spread evenly along it; `hemmed` cuts its far end off.

        `creases` scales the brightness, along the tube in rows and around it in columns.
        """
        start, end = self.project(ends).tolist()
        reach = max(radii) * self.camera.fx / ends[:, 2].min() + 2
        window = self._window(np.add(self.box(ends), (-reach, -reach, reach, reach)))
        if window is None:
            return
        columns, rows = self._pixels(window)
        run, fall = end[0] - start[0], end[1] - start[1]
        length = max(float(np.hypot(run, fall)), 1.0)
        along = ((columns - start[0]) * run + (rows - start[1]) * fall) / length**2
        share = np.clip(along, 0, 1)
        axis_z = float(ends[0, 2]) + share * float(ends[1, 2] - ends[0, 2])
        profile = cv2.resize(np.array([radii], np.float32), (64, 1), interpolation=cv2.INTER_CUBIC)[
            0
        ]
        radius = np.interp(share, np.linspace(0, 1, 64), profile).astype(np.float32)
        seen_radius = radius * self.camera.fx / axis_z
        x = (columns - start[0] - share * run) / seen_radius
        y = (rows - start[1] - share * fall) / seen_radius
        off_axis = np.sqrt(x * x + y * y)
        bulge = np.sqrt(np.maximum(1 - off_axis**2, 0))
        opacity = np.clip((1 - off_axis) * seen_radius + 0.5, 0, 1)
        shade = self.light.shade(x, y, -bulge)
        around = (x * fall - y * run) / length
        if hemmed:
            opacity *= np.clip((1 - along) * length + 0.2 * seen_radius * (bulge - 1), 0, 1)
        if creases is not None:
            places = (around + 1) / 2 * (creases.shape[1] - 1), share * (len(creases) - 1)
            shade *= cv2.remap(creases, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        paint = np.full((*shade.shape, 3), colour, np.float32)
        self._lay(window, paint, shade, opacity, axis_z - radius * bulge)

    def cast_shadows(self) -> None:
        """Darken whatever has something nearer between it and a lamp."""
        depth = np.ascontiguousarray(self.depth[::SHADOW_SHRINK, ::SHADOW_SHRINK])
        size = depth.shape[::-1]
        shadow = np.zeros_like(depth)
        for (x, y, z), gap in product(self.light.lamps.tolist(), (20, 50, 110, 260)):
            shift = gap / z * self.camera.fx / float(depth.min() + gap) / SHADOW_SHRINK
            move = np.array([[1, 0, x * shift], [0, 1, y * shift]])
            blocker = cv2.warpAffine(depth, move, size, borderMode=cv2.BORDER_REPLICATE)
            shadow += blur(ramp(depth - blocker, 0.7 * gap, 1.4 * gap), 0.6 + gap / 60) * -z
        kept = 1 - 0.09 * shadow / float(self.light.ambient - self.light.lamps[:, 2].sum())
        levels = resized((255 * kept).astype(np.uint8), self.depth.shape)
        self.rgb = cv2.multiply(self.rgb, cv2.merge([levels] * 3), scale=1 / 255)

    def _shading(self, relief: HeightField, pose: Isometry) -> Floats:
        step = (relief.extent.right - relief.extent.left) / relief.z.shape[1]
        down, across = np.gradient(relief.z, step)
        length = np.sqrt(across**2 + down**2 + 1)
        normal = ((a * across + b * down - c) / length for a, b, c in pose.axes.tolist())
        return 1 + relief.relit * (self.light.shade(*normal) - 1)

    def _window(self, box: ArrayLike) -> Window | None:
        height, width = self.depth.shape
        left, top, right, bottom = np.clip(box, 0, (width, height) * 2).astype(int).tolist()
        visible = right - left > 1 and bottom - top > 1
        return (slice(top, bottom), slice(left, right)) if visible else None

    @staticmethod
    def _pixels(window: Window) -> tuple[Floats, Floats]:
        rows, columns = (np.arange(s.start, s.stop, dtype=np.float32) + 0.5 for s in window)
        return columns[None], rows[:, None]

    def _lay(
        self, window: Window, colour: Floats, shade: Floats, opacity: Floats, depth: Floats
    ) -> None:
        behind = self.depth[window]
        opacity = opacity * np.clip((behind - depth) / 3 + 0.5, 0, 1)
        lit = cv2.multiply(colour, cv2.merge([shade] * 3), dtype=cv2.CV_8U)
        self.rgb[window] = cv2.blendLinear(self.rgb[window], lit, 1 - opacity, opacity)
        np.copyto(behind, depth, where=opacity > 0.5)


def _first_hit(
    relief: HeightField,
    eye: tuple[float, float, float],
    slopes: tuple[Floats, Floats],
    near: float,
    far: float,
) -> Floats:
    """The relief's z where each ray first meets it: marched, then bisected, at half resolution."""
    shape = slopes[0].shape
    across, down = (resized(slope, (shape[0] // 2, shape[1] // 2)) for slope in slopes)
    travel = (far - near) * float(np.hypot(across, down).max())
    steps = int(np.clip(travel / MARCH_STEP, 2, MOST_STEPS))
    stride = (far - near) / steps

    def gap(z: Floats | float) -> Floats:
        x, y = eye[0] + (z - eye[2]) * across, eye[1] + (z - eye[2]) * down
        return relief.extent.sample(relief.z, x, y) - z

    inside = np.full_like(across, far)
    for z in np.linspace(far, near, steps + 1)[1:-1].tolist():
        np.copyto(inside, z, where=gap(z) <= 0)
    for _ in range(REFINEMENTS):
        stride /= 2
        inside -= np.float32(stride) * (gap(inside - stride) <= 0)
    behind, before = gap(inside), gap(inside - stride)
    return resized(inside + stride * behind / np.maximum(before - behind, 1e-3), shape)
