"""People cut from their portraits, with drawn shoulders where the portrait ends, and hands."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from faceproof.media.images import read_image
from faceproof.synth.morph_sets.varied.bank import load_source
from faceproof.synth.morph_sets.varied.effects import log_uniform, mix, saturate
from faceproof.synth.selfie_sets import painting
from faceproof.synth.selfie_sets.painting import UNIT_SQUARE, FaceSpot, Size, paint, whole
from faceproof.types import Face, Floats, Pixels

FACE_HEIGHT_PX = 200
# No frame shows more of a photo than this far from its face.
REACH_PX = 750
CHEEKS = [50, 280, 101, 330]
# The right half of a torso, in face heights from the face's centre.
TORSO = np.array([[0.25, 0.55], [0.5, 0.74], [0.9, 0.88], [1.1, 1.1], [1.25, 1.8], [1.3, 8]])
# Hands are drawn with fingers this wide, and then scaled.
FINGER_PX, HAND_PX = 14, 256


@dataclass(frozen=True, eq=False)
class Sitter:
    """A portrait, its person mask, and its face's place and box (4 corners) in it."""

    rgb: Pixels
    mask: Pixels
    spot: FaceSpot
    box: Floats
    skin: Floats

    @property
    def length(self) -> float:
        """How far down the portrait goes, in face heights from the face's centre."""
        return (len(self.rgb) - self.spot.y) / self.spot.height


@lru_cache(maxsize=1024)
def load_sitter(picture: Path, note: Path) -> Sitter:
    source, rgb = load_source(picture, note), read_image(picture)
    scale = min(1, FACE_HEIGHT_PX / source.face.height)
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    mask, mesh = cv2.resize(source.mask, painting.size_of(rgb)), source.face.mesh * scale
    left, top = np.maximum(whole(Face(mesh).centre) - REACH_PX, 0)
    rgb, mask = (
        layer[top : top + 2 * REACH_PX, left : left + 2 * REACH_PX].copy() for layer in (rgb, mask)
    )
    face, size = Face(mesh - (left, top, 0)), painting.size_of(rgb)
    columns, rows = np.clip(whole(face.mesh[CHEEKS, :2]), 0, np.subtract(size, 1)).T
    return Sitter(
        rgb,
        mask,
        FaceSpot(*face.centre, face.height),
        face.box[:2] + UNIT_SQUARE * (face.width, face.height),
        rgb[rows, columns].mean(0),
    )


def relit(rng: Generator, rgb: Pixels) -> Pixels:
    """A studio portrait as a lamp or a window would light it: dim, flat, blown out or one-sided."""
    gains = log_uniform(rng, rng.choice([0.25, 0.55, 0.55]), 1.5) * np.exp(rng.normal(0, 0.04, 3))
    toned = painting.toned(rgb, gains, log_uniform(rng, 0.65, 1.25), rng.uniform(0, 8))
    return painting.shaded(rng, saturate(toned, rng.uniform(0.5, 1.1)), rng.uniform(0, 0.25))


def own_surroundings(rng: Generator, sitter: Sitter, spot: FaceSpot, size: Size) -> Pixels | None:
    """The portrait with its own background, if it is large enough to fill nearly all of `size`."""
    matrix = sitter.spot.onto(spot)
    seen = painting.projected(UNIT_SQUARE * size, np.linalg.inv(matrix))
    if abs(seen / painting.size_of(sitter.rgb) - 0.5).max() > 0.68:
        return None
    rgb = _unaliased(relit(rng, sitter.rgb), sitter, spot)
    return cv2.warpAffine(rgb, matrix[:2], size, borderMode=cv2.BORDER_REFLECT)


def draw_person(
    rng: Generator, canvas: Pixels, sitter: Sitter, spot: FaceSpot, body: Sitter | None = None
) -> None:
    """Where the portrait ends too soon, a longer one of `body` goes under it, or a drawn torso."""
    height, width = sitter.mask.shape
    matrix = sitter.spot.onto(spot)
    hem = painting.projected([(width / 2, height)], matrix)[0, 1]
    # The portrait's own edges fade out, or they would look like a print's.
    fade = 0.2 * sitter.spot.height
    across = np.minimum(np.arange(width), np.arange(width)[::-1]) / fade
    down = np.minimum(3 * np.arange(height), np.arange(height)[::-1]) / fade
    window = np.outer(*(np.clip(ramp, 0, 1).astype(np.float32) for ramp in (down, across)))
    rgb = relit(rng, sitter.rgb)
    if body and body.length > sitter.length + 0.3:
        draw_person(rng, canvas, body, spot.moved(0, 0.06, rng.uniform(0.85, 1)))
    elif hem < len(canvas) + 0.2 * spot.height:
        worn = cv2.mean(rgb[-height // 10 :], sitter.mask[-height // 10 :])[:3]
        _draw_torso(rng, canvas, spot, np.array(worn) if rng.random() < 0.6 else paint(rng))
    rgba = painting.with_alpha(rgb, (sitter.mask * window).astype(np.uint8))
    painting.paste(canvas, _unaliased(rgba, sitter, spot), matrix)


def _unaliased(picture: Pixels, sitter: Sitter, spot: FaceSpot) -> Pixels:
    return painting.blurred(picture, 0.3 * sitter.spot.height / spot.height)


def cloth(rng: Generator, size: Size, colour: Floats) -> Pixels:
    """Fabric with folds, which mostly hang down."""
    folds = (int(rng.integers(5, 22)), int(rng.integers(3, 9)))
    return painting.shaded(rng, painting.pattern(rng, size, colour), rng.uniform(0.03, 0.2), folds)


def _draw_torso(rng: Generator, canvas: Pixels, spot: FaceSpot, colour: Floats) -> None:
    half = TORSO * (rng.uniform(0.85, 1.2), 1) + (0, rng.uniform(-0.08, 0.1))
    outline = np.vstack([half, half[::-1] * (-1, 1)]) + rng.normal(0, 0.03, (2 * len(half), 2))
    size = painting.size_of(canvas)
    mask = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(mask, [whole(painting.projected(outline, spot.matrix))], [255])
    shirt = cloth(rng, size, colour)
    if rng.random() < 0.2:
        at = painting.projected([(-0.6, rng.uniform(1.3, 2))], spot.matrix)[0]
        painting.write(rng, shirt, at, spot.height * rng.uniform(0.08, 0.3), paint(rng))
    # Blurring and sharpening again rounds the corners off.
    reach = 1 + round(spot.height / 6)
    alpha = (cv2.blur(mask, (reach, reach)) * np.float32(1 / 255) - 0.5) * (reach / 2) + 0.5
    canvas[:] = mix(shirt, canvas, np.clip(alpha, 0, 1))


@dataclass(frozen=True, eq=False)
class Hand:
    """A hand in two RGBA layers, with room between them for what it holds."""

    back: Pixels
    front: Pixels
    matrix: Floats

    @classmethod
    def reaching(
        cls, rng: Generator, skin: Floats, at: Floats, heading: float, finger_px: float
    ) -> "Hand":
        """Its fingertips come just past `at`, pointing `heading` radians clockwise from right."""
        colour = skin * log_uniform(rng, 0.5, 1.3) * np.exp(rng.normal(0, 0.04, 3))
        back, front = (np.zeros((HAND_PX, HAND_PX, 4), np.uint8) for _ in range(2))
        back[..., :3] = front[..., :3] = np.clip(colour / 2, 0, 255)
        # In finger widths from the fingertips, which point right; the arm leaves to the left.
        palm = np.array([-rng.uniform(2.5, 4.5), rng.uniform(0.5, 2)])
        arm = rng.uniform(1.6, 2.9)
        _draw_limb(back, [palm + 20 * np.array([math.cos(arm), math.sin(arm)]), palm], 3.4, colour)
        _draw_limb(back, np.add(palm, [(0, 1), (0, -1)]), 3.6, colour)
        gripping = rng.random() < 0.5
        for finger in range(4):
            level = 1.08 * (finger - 1.5)
            tip = np.array([rng.uniform(-0.2, 0.6), level * rng.uniform(1, 1.2)])
            knuckle = np.array([rng.normal(palm[0] / 2, 0.2), 1.1 * level - rng.uniform(0, 0.6)])
            joints = [np.add(palm, (0.5, 0.8 * level)), knuckle, tip]
            _draw_limb(front if gripping else back, joints, 1, colour * rng.uniform(0.85, 1.1))
        thumb = rng.uniform((-0.5, 0), (1.5, 3))
        _draw_limb(front, [np.add(palm, (0.5, 1.5)), thumb - (1.3, -0.8), thumb], 1.25, colour)
        origin = FaceSpot(0.8 * HAND_PX, 0.25 * HAND_PX, FINGER_PX)
        # The arm must hang down, whichever way the fingers point.
        flip = np.diag([1, math.copysign(1, math.cos(heading)), 1])
        matrix = (
            FaceSpot(at[0], at[1], finger_px, heading).matrix @ flip @ np.linalg.inv(origin.matrix)
        )
        return cls(_skinned(rng, back), _skinned(rng, front), matrix)


def _draw_limb(layer: Pixels, joints: ArrayLike, width: float, colour: Floats) -> None:
    """Ever narrower and lighter strokes make it look round."""
    path = np.array(joints) * FINGER_PX + np.multiply((0.8, 0.25), HAND_PX)
    for share, light in ((1, 0.55), (0.82, 0.8), (0.6, 0.95), (0.3, 1.08)):
        ink = [*(light * colour).tolist(), 255]
        lifted = whole(path - (0, (1 - share) * FINGER_PX / 6))
        cv2.polylines(layer, [lifted], False, ink, round(share * width * FINGER_PX))


def _skinned(rng: Generator, layer: Pixels) -> Pixels:
    soft = cv2.blur(layer, (3, 3))
    rgb = painting.shaded(rng, cv2.cvtColor(soft, cv2.COLOR_RGBA2RGB), 0.12, (20, 20))
    # The arm fades where the layer ends.
    ramp = np.clip(np.arange(HAND_PX, dtype=np.float32) / 30, 0, 1)
    return painting.with_alpha(rgb, (soft[..., 3] * np.outer(ramp[::-1], ramp)).astype(np.uint8))
