"""Sleeves, arms and hands."""

from dataclasses import astuple, dataclass, replace
from functools import cache

import numpy as np

from faceproof.synth.tshirt_sets.scene3d.canvas import Canvas
from faceproof.synth.tshirt_sets.scene3d.geometry import (
    Extent,
    HeightField,
    Isometry,
    blur,
    ramp,
    smooth_noise,
)
from faceproof.types import Floats

Point = tuple[float, float, float]

SHOULDER = (166, 100, -14)
SLEEVE_SHARE = 0.6
# A hand's origin is its wrist. Its fingers point along y and its thumb is toward x.
HAND = Extent(-60, -20, 85, 200)
# Base, tip and radius of each finger, then of the thumb.
DIGITS = (
    ((-30, 85), (-32, 150), 9.5),
    ((-12, 92), (-15, 174), 10.0),
    ((8, 95), (6, 184), 10.5),
    ((28, 92), (27, 172), 10.5),
    ((14, 30), (51, 104), 12.5),
)
PALM = (((0, 0), (-17, 82), 24.0), ((0, 0), (15, 82), 24.0))
HAND_SIZE = 0.93


@dataclass(frozen=True)
class ArmPose:
    """The arm on the picture's right, in the torso's coordinates; the other mirrors it."""

    elbow: Point
    wrist: Point
    fingers: Point
    thumb: Point


HANGING = ArmPose((232, 355, 15), (238, 600, -45), (-0.1, 1, -0.1), (-1, 0, -0.45))
OVER_FACE = ArmPose((285, 140, -190), (36, 16, -165), (0.0, -1, 0.08), (1, 0, 0.1))


def pulling_hem(forward: float) -> ArmPose:
    """The hand holds the hem this far from the body."""
    elbow, wrist = (262, 330, -20 - forward / 3), (238, 520, -135 - forward)
    return ArmPose(elbow, wrist, (-0.35, 1, -0.1), (-1, 0, -0.2))


def holding(edge: Floats) -> ArmPose:
    """The fingers reach over `edge`, a point on the side of a held thing."""
    x, y, z = edge.tolist()
    return ArmPose(
        (255, 330 + 0.45 * min(y - 150, 0), -120),
        (x + 70, y + 145, z + 8),
        (-0.36, -1, -0.2),
        (-1, 0, 0.3),
    )


def draw_arm(
    canvas: Canvas,
    body: Isometry,
    arm: ArmPose,
    breadth: float,
    cloth: Floats,
    skin: Floats,
    rng: np.random.Generator,
) -> None:
    """`body` is mirrored for the arm on the picture's left."""
    shoulder = np.multiply(SHOULDER, (breadth, 1, 1))
    elbow = np.multiply(arm.elbow, (breadth, 1, 1)) + rng.normal(0, 7, 3)
    wrist = np.multiply(arm.wrist, (breadth if arm is HANGING else 1, 1, 1))
    cuff = shoulder + SLEEVE_SHARE * (elbow - shoulder)

    def limb(ends: list[Floats], radii: tuple[float, ...]) -> None:
        mottling = 1 + 0.018 * smooth_noise(rng, (40, 16), 3, 5)
        canvas.draw_limb(body(ends), tuple(breadth * r for r in radii), skin, creases=mottling)

    limb([shoulder + 0.85 * (cuff - shoulder), elbow], (42, 42, 39, 36))
    creases = 1 + 0.035 * smooth_noise(rng, (48, 32), 5, 14) * ramp(np.arange(48), 0, 20)[:, None]
    creases[42] *= 0.9
    radii = tuple(breadth * radius for radius in (50, 55, 55, 56))
    canvas.draw_limb(
        body([shoulder, cuff]), radii, cloth, hemmed=True, creases=creases.astype(np.float32)
    )
    limb([elbow, wrist], (36, 39, 34, 28, 25))
    along = np.divide(arm.fingers, np.linalg.norm(arm.fingers))
    across = arm.thumb - along * np.dot(arm.thumb, along)
    across /= np.linalg.norm(across)
    away = np.cross(across, along)
    axes = np.column_stack([across, along, away * np.sign(away[2])])
    hand = _hand()
    canvas.draw_relief(
        replace(hand, colour=hand.colour * skin), body.carrying(Isometry(axes, wrist))
    )


@cache
def _hand() -> HeightField:
    """The back of a hand, in shades of white."""
    x, y = HAND.grid(1.0)

    def inside(base: tuple[int, int], tip: tuple[int, int], radius: float) -> Floats:
        run, fall = tip[0] - base[0], tip[1] - base[1]
        share = np.clip(((x - base[0]) * run + (y - base[1]) * fall) / (run**2 + fall**2), 0, 1)
        off_axis = np.hypot(x - base[0] - share * run, y - base[1] - share * fall)
        return radius * (1.08 - 0.18 * share) - off_axis

    digits = np.max([inside(*digit) for digit in DIGITS], axis=0)
    palm = np.max([inside(*half) for half in PALM], axis=0)
    rise = np.maximum(
        4.2 * np.sqrt(np.maximum(digits, 0)), 6 * np.sqrt(np.maximum(blur(palm, 5), 0))
    )
    shade = 1 - 0.3 * ramp(digits, 2.5, 0) * ramp(palm, 4, -4)
    for base, tip, _ in DIGITS:
        nail = np.hypot((x - tip[0]) / 5.5, (y - tip[1] + 1) / 7)
        knuckle = np.hypot((x - (base[0] + tip[0]) / 2) / 7, (y - (base[1] + tip[1]) / 2) / 5)
        shade += 0.13 * ramp(nail, 1.1, 0.8) - 0.08 * ramp(knuckle, 1.3, 0.3)
    opacity = np.clip(np.maximum(digits, palm) + 1, 0, 1) * ramp(y, -14, 10)
    extent = Extent(*(HAND_SIZE * edge for edge in astuple(HAND)))
    return HeightField(extent, -blur(rise, 1.5), np.dstack([shade] * 3), opacity, relit=0.8)
