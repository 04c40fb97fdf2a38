"""The steps that `check` and `score` share: read a scene, and run a detector over its faces."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import cast

from faceproof.datasets.manifest import Sample
from faceproof.detectors.base import Detector
from faceproof.errors import FaceproofError, InputError, ModelError
from faceproof.faces.scene import Scene, find_scene, turn_capture
from faceproof.media.captures import read_capture, with_depth
from faceproof.media.depth import DepthNear, read_oriented_depth
from faceproof.media.frames import is_recording, read_frames
from faceproof.media.images import ImageSource, Page, read_page, read_pages
from faceproof.models.threads import side_by_side
from faceproof.types import Capture, Face, Family, Finding, Intrinsics

INTRINSICS_COLUMNS = ("fx", "fy", "cx", "cy")
# A large JPEG is first decoded with at least this long side, which shows every face that is
# looked for. That is kept if the main face is this wide: detectors' crops would shrink it anyway.
REDUCED_LONG_SIDE = 1280
REDUCED_FACE_WIDTH = 256


def scenes_of(
    image: ImageSource | Capture,
    *,
    depth: ImageSource | None = None,
    reference: ImageSource | None = None,
    depth_near: DepthNear | None = None,
    intrinsics: Intrinsics | None = None,
) -> Iterator[Scene]:
    """One scene for a picture; one for each page of a file, or each sampled frame of a clip."""
    scenes: Iterator[Scene]
    if is_clip(image):
        if depth is not None:
            raise InputError("a depth file goes with one picture, not with a recording")
        frames = read_frames(cast(str, image))
        scenes = (find_scene(read_capture(frame, intrinsics=intrinsics)) for frame in frames)
    elif depth is None and intrinsics is None and not isinstance(image, Capture):
        scenes = (_page_scene(page, image) for page in read_pages(image, REDUCED_LONG_SIDE))
    else:
        scenes = iter([_capture_scene(image, depth, depth_near, intrinsics)])
    trusted = None if reference is None else _reference_scene(reference)
    for scene in scenes:
        yield replace(scene, reference=trusted)


def scenes_of_sample(sample: Sample, depth_near: DepthNear | None = None) -> Iterator[Scene]:
    """A manifest row with its depth, intrinsics and reference. The row's `depth_near` wins."""
    cells = [sample.get(column) for column in INTRINSICS_COLUMNS]
    yield from scenes_of(
        sample.path,
        depth=sample.file("depth"),
        reference=sample.file("reference"),
        depth_near=cast(DepthNear | None, sample.get("depth_near").lower() or depth_near),
        intrinsics=parse_intrinsics(cells) if any(cells) else None,
    )


def scene_of_sample(sample: Sample, depth_near: DepthNear | None = None) -> Scene:
    """What training sees of a manifest row: its first scene."""
    return next(scenes_of_sample(sample, depth_near))


def is_clip(image: ImageSource | Capture) -> bool:
    return isinstance(image, str | os.PathLike) and is_recording(image)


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


def examine(detector: Detector, scene: Scene) -> list[tuple[Face, Finding]]:
    """Morph detectors look at the main face, presentation detectors at every face."""
    faces = scene.faces[:1] if detector.family is Family.MORPH else scene.faces
    return [(face, _examine_face(detector, scene, face)) for face in faces]


def describe(error: Exception) -> str:
    """One line for a user: our own message, or else the error's type and text."""
    return str(error) if isinstance(error, FaceproofError) else f"{type(error).__name__}: {error}"


def _capture_scene(
    image: ImageSource | Capture,
    depth: ImageSource | None,
    depth_near: DepthNear | None,
    intrinsics: Intrinsics | None,
) -> Scene:
    scene, stored = side_by_side(
        [
            partial(_only_scene, image),
            lambda: None if depth is None else read_oriented_depth(depth, depth_near),
        ]
    )
    # Depth and intrinsics are given for the picture as it was, before its faces turned it.
    capture = turn_capture(scene.capture, -scene.quarter_turns % 4)
    if intrinsics is not None:
        reduced = Intrinsics(*(value / scene.shrink for value in astuple(intrinsics)))
        capture = replace(capture, intrinsics=reduced)
    if stored is not None:
        capture = with_depth(capture, image, *stored)
    return replace(scene, capture=turn_capture(capture, scene.quarter_turns))


def _only_scene(image: ImageSource | Capture) -> Scene:
    if isinstance(image, Capture):
        return find_scene(image)
    return _page_scene(read_page(image, REDUCED_LONG_SIDE), image)


def _page_scene(page: Page, source: ImageSource) -> Scene:
    scene = find_scene(Capture(page.rgb))
    width = scene.faces[0].width if scene.faces else 1.0
    if page.shrink == 1 or width >= REDUCED_FACE_WIDTH:
        return replace(scene, shrink=page.shrink)
    needed = math.ceil(max(scene.capture.size) * REDUCED_FACE_WIDTH / width)
    larger = read_page(source, needed)
    return replace(find_scene(Capture(larger.rgb)), shrink=larger.shrink)


def _reference_scene(reference: ImageSource) -> Scene:
    try:
        return _only_scene(reference)
    except InputError as error:
        raise InputError(f"reference: {error}") from error


def _examine_face(detector: Detector, scene: Scene, face: Face) -> Finding:
    try:
        return detector.examine(scene, face)
    except ModelError:
        raise  # missing weights are no fault of this face, and would fail for every other
    except Exception as error:
        cause = f"{detector.name} failed: {describe(error)}"
        return detector.unscored(detector.mode_for(scene), cause)
