"""Stages one capture: a person, from head to waist, before a white wall."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.scene3d import arms
from faceproof.synth.tshirt_sets.scene3d.canvas import Canvas, Light
from faceproof.synth.tshirt_sets.scene3d.geometry import Extent, Isometry, resized, smooth_noise
from faceproof.synth.tshirt_sets.scene3d.head import CHIN, HeadModel, build_head, masked
from faceproof.synth.tshirt_sets.scene3d.props import build_prop
from faceproof.synth.tshirt_sets.scene3d.sensor import sense_colour, sense_depth
from faceproof.synth.tshirt_sets.scene3d.shirt import (
    BodyShape,
    Outfit,
    build_torso,
    place_on,
    random_design,
)
from faceproof.types import Box, Floats, Intrinsics, Pixels

WIDTH, HEIGHT = 1280, 720
CAMERA = Intrinsics(920.0, 920.0, WIDTH / 2, HEIGHT / 2)
# From head to waist fills the picture's height at the nearer end.
DISTANCE_MM = (1150, 1750)
# The torso's yaw, pitch and roll, and the share of a turn of the head that it follows.
POSTURE_DEVIATION_DEGREES, TORSO_FOLLOWS = (9, 5, 1.5), (0.1, 0.5)
HEM_PULLED_MM = (0, 170)
# From a life-size face to one that covers the chest.
PRINT_WIDTH_MM = (200, 330)
# Knit stretches across a body. Without that, printed faces would look narrower than real ones.
PRINT_WIDENING = (1.03, 1.17)

COVERED, STRETCHED, MASK = "covered", "stretched", "mask"
# The head's yaw and pitch in each scenario. Left and right are the wearer's own.
SCENARIOS = {
    "normal": (0, 0),
    COVERED: (0, 0),
    "left": (27, 0),
    "right": (-27, 0),
    "up": (0, 20),
    "down": (0, -20),
    STRETCHED: (0, 0),
    MASK: (0, 0),
}
HELD_OVER_FACE, HELD_AT_CHEST = "held_over_face", "held_at_chest"

CLOTHS = {
    "white": (236, 236, 238),
    "grey": (150, 152, 156),
    "black": (42, 42, 46),
    "navy": (44, 58, 104),
    "red": (176, 48, 52),
    "green": (62, 118, 84),
    "yellow": (228, 196, 88),
    "blue": (126, 168, 212),
}
TROUSERS = np.array([(48, 62, 92), (40, 40, 44), (112, 100, 82)], np.float32)
MASKS = np.array([(160, 200, 228), (232, 234, 236), (48, 48, 52)], np.float32)
ARM_TINT = np.array([0.98, 0.97, 0.93], np.float32)
# The head turns about this point, under and behind the eyes.
NECK_JOINT = np.array([0, 55, 12])


@dataclass(frozen=True, eq=False)
class Person:
    head: HeadModel
    build: BodyShape

    @classmethod
    def of(cls, portrait: Portrait, rng: np.random.Generator) -> "Person":
        return cls(build_head(portrait, rng.uniform(59, 67), rng), BodyShape.random(rng))


@dataclass(frozen=True, eq=False)
class RenderedCapture:
    """`real_box` is None where a held thing hides the whole head."""

    rgb: Pixels
    depth: NDArray[np.uint16]
    real_box: Box | None
    print_box: Box | None


def random_outfit(cloth: str, rng: np.random.Generator, printed: Portrait | None = None) -> Outfit:
    design = printed.rgba if printed else random_design(rng)
    half_width, top = rng.uniform(*PRINT_WIDTH_MM) / 2, rng.uniform(100, 135)
    height = 2 * half_width * design.shape[0] / design.shape[1] / rng.uniform(*PRINT_WIDENING)
    panel = Extent(-half_width, top, half_width, top + height)
    return Outfit(np.array(CLOTHS[cloth], np.float32), rng.choice(TROUSERS), design, panel)


def shoot(
    person: Person,
    outfit: Outfit,
    scenario: str,
    rng: np.random.Generator,
    target: Portrait | None = None,
    held: str | None = None,
) -> RenderedCapture:
    """`target` is pictured on the `held` species of prop, or else is the outfit's print."""
    distance = rng.uniform(*DISTANCE_MM)
    canvas = _empty_room(distance, rng)
    neck = (
        rng.normal(0, 60),
        rng.uniform(-150, -125) - 0.2 * (distance - DISTANCE_MM[0]),
        distance,
    )
    gaze = np.array([*SCENARIOS.get(scenario, (0, 0)), 0])
    posture = rng.uniform(*TORSO_FOLLOWS) * gaze + rng.normal(0, POSTURE_DEVIATION_DEGREES)
    body = Isometry.at(neck, *posture)
    head = masked(person.head, rng.choice(MASKS)) if scenario == MASK else person.head
    # Faces are redder than arms.
    skin = (0.9 * head.skin + 0.1 * head.skin.mean()) * ARM_TINT
    pulled = rng.uniform(*HEM_PULLED_MM) if scenario == STRETCHED else None
    torso = build_torso(person.build, outfit, skin, pulled, rng)
    canvas.draw_relief(torso.relief, body)
    # A head behind the hands stays in line with them. Any other looks where it is told to.
    turn = gaze if scenario == COVERED else gaze - posture
    real_box: Box | None = _draw_head(canvas, body, head, skin, turn, rng)

    print_box = None
    arm = arms.OVER_FACE if scenario == COVERED else arms.HANGING
    if pulled is not None:
        arm = arms.pulling_hem(pulled + person.build.belly)
    poses = dict.fromkeys((-1, 1), arm)
    prop = build_prop(held, target, rng) if target and held else None
    if prop:
        reach = rng.uniform(230, 300)
        # Over the face, it is on the line from the camera to the wearer's nose.
        in_line = (body((0, -95, 0)) * (1 - reach / distance) - body.origin) @ body.axes
        centre = in_line if scenario == HELD_OVER_FACE else (0, 235, -reach)
        place = Isometry.at(centre, *rng.normal(0, (5, 4, 2)))
        canvas.draw_relief(prop.relief, body.carrying(place))
        print_box = canvas.box(body(place(prop.mesh)))
        for side in poses:
            edge = prop.relief.lift(np.array([[side * prop.relief.extent.right, 35]]))[0]
            poses[side] = arms.holding(place(edge) * (side, 1, 1))
        real_box = None if scenario == HELD_OVER_FACE else real_box
    elif target:
        print_box = canvas.box(body(torso.locate(place_on(outfit.panel, target))))
    for side, arm in poses.items():
        mirrored = body.carrying(Isometry(np.diag([side, 1.0, 1.0]), np.zeros(3)))
        arms.draw_arm(canvas, mirrored, arm, person.build.breadth, outfit.cloth, skin, rng)
    canvas.cast_shadows()
    rgb = sense_colour(canvas.rgb, rng)
    return RenderedCapture(rgb, sense_depth(canvas.depth, rgb, rng), real_box, print_box)


def _empty_room(distance: float, rng: np.random.Generator) -> Canvas:
    aims = np.array([[-0.7, -0.55, -1], [0.7, -0.45, -1]]) + rng.normal(0, 0.12, (2, 3))
    share = rng.uniform(0.25, 0.75)
    lamps = aims / np.linalg.norm(aims, axis=1, keepdims=True) * [[share], [1 - share]]
    x, y = Extent(-1, -0.56, 1, 0.56).grid(1 / 32)
    falloff = 1 - 0.11 * (x**2 + y**2) + 0.1 * (0.5 - share) * x
    falloff += 0.01 * smooth_noise(rng, x.shape, 14, 14)
    paint = rng.uniform(200, 228) + rng.normal(0, 1, 3)
    wall = resized(cv2.convertScaleAbs(falloff[..., None] * paint), (HEIGHT, WIDTH))
    wall_depth = (distance + rng.uniform(300, 800)) / (1 + rng.normal(0, 0.03) * x)
    light = Light(lamps, ambient=rng.uniform(0.45, 0.8))
    return Canvas(CAMERA, light, wall, resized(wall_depth, (HEIGHT, WIDTH)))


def _draw_head(
    canvas: Canvas,
    body: Isometry,
    head: HeadModel,
    skin: Floats,
    turn: Floats,
    rng: np.random.Generator,
) -> Box:
    """`turn` is the head's yaw, pitch and roll on the body."""
    joint = (0, NECK_JOINT[1] - head.mesh[CHIN, 1] - 12, -4)
    turned = body.carrying(Isometry.at(joint, *(turn + rng.normal(0, 2.5, 3))))
    skull = turned.carrying(Isometry.at(-NECK_JOINT))
    under_chin = np.linspace([0.55] * 2, [1.08] * 2, 8, dtype=np.float32)
    neck = np.stack([skull((0, 45, 10)), body((0, 50, -12))])
    canvas.draw_limb(neck, (54, 52, 54, 62), skin, creases=under_chin)
    # The relief is the front half of a head: this is what a turn shows of the rest.
    canvas.draw_limb(skull([(0, -38, 32), (0, 5, 32)]), (68, 62), 0.85 * head.hair)
    pose = skull.carrying(head.level)
    canvas.draw_relief(head.relief, pose)
    return canvas.box(pose(head.mesh))
