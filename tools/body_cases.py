"""Composites that probe the test for a face on a chest: prints, and a person in front of another.

A cut-out print and a person in front are pasted in the same way, so only the body under the face
tells them apart.
"""

import cv2
import numpy as np

from faceproof.faces.scene import Scene
from faceproof.types import Floats, Pixels

PRINTS = ("framed", "cut-out")
VIEWS = ("visible", "covered", "headless", "close")
WEARER_FACE_PX = 110


def printed(wearer: Scene, target: Scene, style: str, view: str, seed: int) -> Pixels:
    """`target`'s face on `wearer`'s chest, as one of `PRINTS` seen in one of `VIEWS`."""
    rng = np.random.default_rng(seed)
    picture, (x, y) = _long_torso(wearer)
    width = WEARER_FACE_PX * rng.uniform(0.6, 1.15)
    centre = np.array([x, y + WEARER_FACE_PX * rng.uniform(1.0, 1.4) + width])
    centre[0] += WEARER_FACE_PX * rng.uniform(-0.15, 0.15)
    pixels, alpha = _place(target, picture, centre, width)
    across, down = np.meshgrid(*(np.arange(n) for n in picture.shape[1::-1]))
    across, down = (across - centre[0]) / width, (down - centre[1]) / width
    half = rng.uniform(0.75, 0.95)
    area = (abs(across) < half) & (down > -1.05) & (down < rng.uniform(0.85, 1.25))
    alpha = area * (alpha if style == "cut-out" else 1.0)
    picture = _blend(picture, pixels * rng.uniform(0.75, 0.95) + 12, alpha)
    if view == "covered":
        axes = (round(0.55 * WEARER_FACE_PX), round(0.7 * WEARER_FACE_PX))
        cv2.ellipse(picture, (round(x), round(y)), axes, 0, 0, 360, rng.uniform(0, 255, 3), -1)
    bottom = round(centre[1] + width * rng.uniform(0.8, 2.2))
    if view == "close":
        left, top = np.maximum(centre - width * np.array([rng.uniform(1.5, 2), 1.3]), 0).astype(int)
        return picture[top:bottom, left : round(2 * centre[0]) - left].copy()
    return picture[round(y + 0.7 * WEARER_FACE_PX) if view == "headless" else 0 : bottom]


def one_before_another(behind: Scene, front: Scene, seed: int) -> Pixels:
    """`front`, from a child's size to a nearer adult's, with their head before `behind`'s chest."""
    rng = np.random.default_rng(seed)
    picture, (x, y) = _long_torso(behind)
    width = WEARER_FACE_PX * rng.uniform(0.7, 1.2)
    offset = rng.uniform((-0.7, 0.7), (0.7, 1.4)) * WEARER_FACE_PX
    centre = np.add((x, y + width), offset)
    picture = _blend(picture, *_place(front, picture, centre, width))
    face = front.faces[0]
    return picture[: int(centre[1] + (front.capture.size[1] - face.centre[1]) * width / face.width)]


def _long_torso(person: Scene) -> tuple[Pixels, Floats]:
    """The portrait with its chest drawn out to the waist, and the middle of its face."""
    face = person.faces[0]
    scale = WEARER_FACE_PX / face.width
    picture = cv2.resize(person.capture.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = np.multiply(face.centre, scale)
    # The lowest rows repeat back and forth, which keeps the cloth's pattern.
    chest = picture[-WEARER_FACE_PX // 3 :]
    below = np.pad(chest, ((0, 5 * WEARER_FACE_PX), (0, 0), (0, 0)), "reflect")[len(chest) :]
    return np.vstack([picture, below]), centre


def _place(person: Scene, onto: Pixels, centre: Floats, width: float) -> tuple[Pixels, Floats]:
    """The portrait and its person mask, with the face at `centre` and this wide."""
    face = person.faces[0]
    scale = width / face.width
    small = cv2.resize(person.capture.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    mask = np.clip(4 * cv2.resize(person.person_mask, small.shape[1::-1]) - 2, 0, 1)
    move = np.column_stack([np.eye(2), centre - np.multiply(face.centre, scale)])
    size = onto.shape[1::-1]
    pixels = cv2.warpAffine(small, move, size, borderMode=cv2.BORDER_REPLICATE)
    return pixels, cv2.warpAffine(mask, move, size)


def _blend(under: Pixels, over: Floats | Pixels, alpha: Floats) -> Pixels:
    return np.rint(under + (over.astype(np.float32) - under) * alpha[..., None]).astype(np.uint8)
