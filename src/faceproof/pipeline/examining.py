"""From an input to its scenes: read it, meet its depth, turn it upright and find its faces."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import cast

import cv2

from faceproof.datasets.manifest import Sample
from faceproof.decision.kinds import resolve_kind
from faceproof.detectors.base import REDUCED_FACE_WIDTH_PX, REDUCED_LONG_SIDE_PX
from faceproof.errors import FaceproofError, InputError
from faceproof.faces.scene import FaceTracker, Scene, find_scene
from faceproof.media.depth import DepthNear, DepthUnit, read_depth_map
from faceproof.media.frames import DEFAULT_LIMITS, Frame, Limits
from faceproof.media.readers import Media, open_media
from faceproof.media.sources import ImageSource
from faceproof.models.threads import side_by_side
from faceproof.types import Capture, Intrinsics, Kind

INTRINSICS_COLUMNS = ("fx", "fy", "cx", "cy")
JUDGED_EYE_DISTANCE_PX = 50

Source = ImageSource | Capture | Media


@dataclass(frozen=True)
class InputOptions:
    """What goes with an input. Most fields are `faceproof.check`'s arguments."""

    kind: Kind | str | None = None
    depth: ImageSource | None = None
    reference: ImageSource | Scene | None = None
    depth_near: DepthNear | None = None
    depth_unit: DepthUnit | None = None
    intrinsics: Intrinsics | None = None
    limits: Limits = DEFAULT_LIMITS
    is_capture: bool = False  # then a still without depth is a selfie too

    def __post_init__(self) -> None:
        for name in ("depth", "reference"):
            given = getattr(self, name)
            if isinstance(given, str | bytes | bytearray) and not given:
                raise InputError(f"{name} is empty: give a file, or leave it out")
        self.kind_of()

    def kind_of(self, *, has_depth: bool = False, is_clip: bool = False) -> Kind:
        """The kind of an input that brings depth of its own, or is a clip, or neither."""
        return resolve_kind(
            self.kind,
            has_depth=has_depth or self.depth is not None,
            has_reference=self.reference is not None,
            is_clip=is_clip or self.is_capture,
        )

    @classmethod
    def of_sample(cls, sample: Sample, defaults: "InputOptions | None" = None) -> "InputOptions":
        """A manifest row's depth and intrinsics. Its cells outrank `defaults`."""
        defaults = defaults or cls()
        cells = [sample.get(column) for column in INTRINSICS_COLUMNS]
        return replace(
            defaults,
            depth=sample.file("depth"),
            depth_near=cast(DepthNear, sample.get("depth_near").lower()) or defaults.depth_near,
            depth_unit=sample.get("depth_unit") or defaults.depth_unit,
            intrinsics=parse_intrinsics(cells) if any(cells) else None,
        )


def read_scenes(media: Media, options: InputOptions) -> tuple[Kind, Iterator[tuple[str, Scene]]]:
    """The input's kind, and each page or sampled frame with its label. The reference is not read.

    Damage raises `InputError`, which may come after some scenes.
    """
    if media.is_clip and options.depth is not None:
        raise InputError("a depth file goes with one picture, not with a recording")
    frames = media.frames(REDUCED_LONG_SIDE_PX)
    settings = (options.depth_near, options.depth_unit, options.limits)
    first, depth = side_by_side(
        [
            partial(next, frames, None),
            lambda: None if options.depth is None else read_depth_map(options.depth, *settings),
        ]
    )
    if first is None:
        raise InputError("the file holds no picture")
    kind = options.kind_of(has_depth=first.capture.depth is not None, is_clip=media.is_clip)

    def scenes() -> Iterator[tuple[str, Scene]]:
        find = FaceTracker().find if media.is_clip else find_scene
        for frame in chain([first], frames):
            if frame is first or not frame.optional:
                if frame is not first and depth is not None:
                    raise InputError("the file holds several pictures, and depth goes with one")
                frame = frame.with_sensor(depth, options.intrinsics)
            if kind is not Kind.DOCUMENT:
                frame = _reduced(frame) if media.is_clip else frame.with_embedded_depth()
            yield frame.label, frame_scene(frame, find)

    return kind, scenes()


def frame_scene(frame: Frame, find: Callable[[Capture], Scene] = find_scene) -> Scene:
    """The faces of `frame`, decoded larger if a face that is to be judged needs that."""
    scene = find(frame.capture)
    judged = [f for f in scene.faces if f.eye_distance * frame.shrink >= JUDGED_EYE_DISTANCE_PX]
    width = min((face.width for face in judged or scene.faces[:1]), default=1.0)
    if frame.shrink > 1 and width < REDUCED_FACE_WIDTH_PX:
        needed = math.ceil(max(scene.capture.size) * REDUCED_FACE_WIDTH_PX / width)
        if (larger := frame.enlarged(needed)) is not frame:
            frame, scene = larger, find_scene(larger.capture)
    return replace(scene, shrink=frame.shrink)


def scene_of_sample(sample: Sample, depth_near: DepthNear | None = None) -> Scene:
    """What training and audits see of a manifest row: its first scene, without its reference."""
    options = InputOptions.of_sample(sample, InputOptions(depth_near=depth_near))
    return next(read_scenes(open_media(sample.path), options)[1])[1]


def parse_intrinsics(cells: Sequence[str]) -> Intrinsics:
    fault = f"intrinsics are four positive numbers, fx,fy,cx,cy in pixels; got {','.join(cells)!r}"
    try:
        # A spreadsheet may have saved decimal commas.
        fx, fy, cx, cy = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        raise InputError(fault) from None
    if not all(0 < value < math.inf for value in (fx, fy, cx, cy)):
        raise InputError(fault)
    return Intrinsics(fx, fy, cx, cy)


def describe(error: Exception) -> str:
    """One line for a user: our own message, or else the error's type and text."""
    return str(error) if isinstance(error, FaceproofError) else f"{type(error).__name__}: {error}"


def _reduced(frame: Frame) -> Frame:
    """Pooling holds all of a clip's sampled frames at once, so 4K ones are shrunk."""
    shrink = max(frame.capture.size) // REDUCED_LONG_SIDE_PX
    if shrink < 2 or frame.capture.depth is not None:
        return frame
    rgb = cv2.resize(frame.capture.rgb, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
    return replace(frame, capture=Capture(rgb), shrink=shrink)
