"""What only a whole clip shows: whether its face moves as a face does, and stays one person's."""

from collections.abc import Sequence

import cv2
import numpy as np

from faceproof.errors import InputError, ModelError
from faceproof.faces.crop import Region, crop
from faceproof.faces.matching.dlib_resnet import SAME_PERSON_DISTANCE, dlib_resnet
from faceproof.faces.pose import head_pose
from faceproof.faces.scene import Scene
from faceproof.media.frames import Limits
from faceproof.media.readers import open_media
from faceproof.media.sources import ImageSource
from faceproof.pipeline.examining import (
    REDUCED_LONG_SIDE_PX,
    InputOptions,
    frame_scene,
    read_scenes,
)
from faceproof.types import Check, Code, Kind, Pixels, Verdict

STILL = "the clip shows one photo, held or moved about; retake while blinking and turning the head"
PERSON_CHANGED = "the person changes during the clip; retake with one person in view throughout"

MOTION_CROP_PX = 128
MOTION_CROP_FACE_SIZES = 1.3
# The share of the face, such as its eyelids, that must move on its own, and by how much.
MOVING_SHARE = 0.02
MIN_OWN_MOTION_PX = 0.8
MIN_MOVING_FRAMES = 2


def clip_fault(scenes: Sequence[Scene]) -> Check | None:
    """Why these frames, each with a face, cannot be cleared together, if they cannot."""
    # Depth has already told a photo from a face.
    if scenes[0].capture.depth is None and not moves_on_its_own(scenes):
        return Check(Verdict.INCONCLUSIVE, STILL, code=Code.STILL_CLIP)
    try:
        if largest_change(scenes) >= SAME_PERSON_DISTANCE:
            return Check(Verdict.INCONCLUSIVE, PERSON_CHANGED, code=Code.PERSON_CHANGED)
    except (ModelError, OSError) as error:
        reason = f"the frames were not compared with each other: {error}"
        return Check(Verdict.INCONCLUSIVE, reason, code=Code.NOT_COMPARED)
    return None


def read_reference(reference: ImageSource | Scene | None, limits: Limits) -> Scene | None:
    """The scene to compare with: a picture's, or the most frontal frame of a clip."""
    if reference is None or isinstance(reference, Scene):
        return reference
    try:
        media = open_media(reference, limits)
        if not media.is_clip:
            return frame_scene(media.only_frame(REDUCED_LONG_SIDE_PX))
        scenes = [scene for _, scene in read_scenes(media, InputOptions(Kind.SELFIE))[1]]
        shown = [scene for scene in scenes if scene.faces]
        if shown and largest_change(shown) >= SAME_PERSON_DISTANCE:
            raise InputError(PERSON_CHANGED)
        return most_frontal(shown) if shown else scenes[0]
    except InputError as error:
        raise type(error)(f"reference: {error}") from error
    except ModelError as error:
        raise InputError(f"reference: {error}") from error


def most_frontal(scenes: Sequence[Scene]) -> Scene:
    return min(scenes, key=lambda scene: head_pose(scene.faces[0]).tilt)


def largest_change(scenes: Sequence[Scene]) -> float:
    """The matcher's largest distance from the most frontal frame's main face to another's."""
    matcher = dlib_resnet()
    chips = [matcher.chip(scene.capture.rgb, scene.faces[0]) for scene in scenes]
    descriptors = matcher.describe(np.stack(chips))
    anchor = descriptors[scenes.index(most_frontal(scenes))]
    return float(np.linalg.norm(descriptors - anchor, axis=1).max())


def moves_on_its_own(scenes: Sequence[Scene]) -> bool:
    anchor = most_frontal(scenes)
    moving = 0
    for scene in scenes:
        moving += scene is not anchor and own_motion(anchor, scene) >= MIN_OWN_MOTION_PX
        if moving >= min(MIN_MOVING_FRAMES, max(len(scenes) - 1, 1)):
            return True
    return False


def own_motion(first: Scene, second: Scene) -> float:
    """How far parts of the face move that no motion of a flat picture explains, in crop pixels."""
    before, after = (_detail(scene) for scene in (first, second))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    region = _motion_region(first)
    points = MOTION_CROP_PX * region.from_picture(first.faces[0].mesh[:, :2])
    outline = cv2.convexHull(points.astype(np.int32))
    rows, columns = np.nonzero(cv2.fillConvexPoly(np.zeros_like(before), outline, 1))
    start = np.column_stack([columns, rows]).astype(np.float32)
    end = start + flow.calc(before, after, None)[rows, columns]
    plane, _ = cv2.findHomography(start[::8], end[::8])
    if plane is None:
        return 0.0
    residual = np.linalg.norm(cv2.perspectiveTransform(start[None], plane)[0] - end, axis=1)
    return float(np.quantile(residual, 1 - MOVING_SHARE))


def _motion_region(scene: Scene) -> Region:
    return Region.around(scene.faces[0], MOTION_CROP_FACE_SIZES, level=True)


def _detail(scene: Scene) -> Pixels:
    pixels = crop(scene.capture.rgb, _motion_region(scene), MOTION_CROP_PX)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
