"""A head in relief, from a portrait and a random anatomy."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceproof.faces.mesh import FACE_OUTLINE
from faceproof.faces.pose import head_pose
from faceproof.synth.sources.attributes import SKIN
from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.scene3d.anatomy import random_landmark_depths
from faceproof.synth.tshirt_sets.scene3d.geometry import (
    Extent,
    HeightField,
    Isometry,
    blur,
    mix,
    ramp,
    resized,
)
from faceproof.types import EYE_CORNERS, Floats

# The origin is level with the eyes, midway between the ears.
EXTENT = Extent(-120, -145, 120, 145)
COLOUR_STEP, RELIEF_STEP = 0.8, 2.0
HAIR_HALF_WIDTH, CROWN, SKULL_DEPTH = 108, 135, 88
# The surface is round, not pointed, within this distance of a landmark.
ROUNDING_MM = 7
STRAY_HAIR = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17))
EARS, CHIN, NOSE_BASE, FOREHEAD = [234, 454], 152, 2, 10
MASK_TOP = [234, 116, 118, 114, 197, 343, 347, 345, 454]
JAW = FACE_OUTLINE[9:28]
EAR_LOOPS = ((116, 127), (58, 93), (345, 356), (288, 323))


@dataclass(frozen=True, eq=False)
class HeadModel:
    """`level` turns the relief so that the face looks straight ahead."""

    relief: HeightField
    mesh: Floats
    level: Isometry
    skin: Floats
    hair: Floats


def build_head(portrait: Portrait, eye_distance: float, rng: np.random.Generator) -> HeadModel:
    """The mesh says where the features lie in the picture and how the head is turned, no more."""
    face = portrait.face
    eyes = np.stack([face.mesh[corners].mean(0) for corners in EYE_CORNERS])
    scale = eye_distance / float(np.linalg.norm(eyes[1] - eyes[0]))
    origin = face.mesh[EARS].mean(0)
    origin[1] = eyes[:, 1].mean()
    mesh = (face.mesh - origin) * scale
    height, width = portrait.rgba.shape[:2]
    frame = Extent(*((np.array([0, 0, width, height]) - np.tile(origin[:2], 2)) * scale).tolist())
    x, y = EXTENT.grid(COLOUR_STEP)
    smooth = blur(portrait.rgba, 0.4 * COLOUR_STEP / scale)
    colour = frame.sample(smooth[..., :3], x, y).astype(np.float32)
    person = frame.sample(smooth[..., 3], x, y) / np.float32(255)

    # Portraits often cut the hair off, so the outline stays inside the picture.
    crown = min(CROWN, -frame.top)
    half_width = np.where(
        x < 0, min(HAIR_HALF_WIDTH, -frame.left), min(HAIR_HALF_WIDTH, frame.right)
    )
    oval = np.hypot(x / half_width, y / np.where(y < 0, crown, EXTENT.bottom)).astype(np.float32)
    scalp = (y < mesh[FOREHEAD, 1] - 25) & (oval < 1) & (person > 0.5)
    skin = np.median(EXTENT.sample(colour, mesh[None, SKIN, 0], mesh[None, SKIN, 1])[0], axis=0)
    hair = np.median(colour[scalp], axis=0) if scalp.any() else skin
    face_area = EXTENT.polygon(x.shape, cv2.convexHull(mesh[:, :2].astype(np.float32))[:, 0])
    lobes = float(mesh[NOSE_BASE, 1])
    ears = ramp(np.abs(x), 92, 86) * ramp(y, lobes + 8, lobes)
    # Under the ears, only hair that hangs down is kept: the rest is the portrait's own clothes.
    like_hair = ramp(blur(ramp(np.linalg.norm(colour - hair, axis=2), 75, 45), 4), 0.45, 0.7)
    unbroken = np.maximum(np.maximum(like_hair * person, blur(face_area, 3) > 0.1), y < lobes + 15)
    long_hair = like_hair * np.minimum.accumulate(unbroken) * ramp(np.abs(x), 42, 54)
    kept = np.max([ramp(y, 0, -20), ears, long_hair], axis=0)
    opacity = np.maximum(face_area, person * kept * ramp(oval, 1, 0.96))
    opacity = cv2.morphologyEx(opacity, cv2.MORPH_OPEN, STRAY_HAIR)
    _, pieces = cv2.connectedComponents((opacity > 0.3).astype(np.uint8))
    opacity = blur(opacity * (pieces == pieces[len(pieces) // 2, pieces.shape[1] // 2]), 1)
    yaw, pitch, *_ = head_pose(face)
    level = Isometry(Isometry.at((0, 0, 0), yaw, pitch).axes.T, np.zeros(3))
    points, depths = random_landmark_depths(rng)
    # In the portrait the head is turned: these are the depths that `level` takes to `depths`.
    turned = (depths - mesh[points, :2] @ level.axes[2, :2]) / level.axes[2, 2]
    z = _surface(np.column_stack([mesh[points, :2], turned]), crown)
    # A portrait has little texture for the sides of the face, so they slope more gently.
    z += ramp(blur(resized(face_area, z.shape), 5), 0.99, 0.8) * (blur(z, 4) - z)
    relief = HeightField(EXTENT, z, colour, opacity.astype(np.float32), relit=0.3)
    return HeadModel(relief, relief.lift(mesh), level, skin, hair)


def masked(head: HeadModel, cloth: Floats) -> HeadModel:
    """The head with a pleated mask, which spans the hollows between nose, cheeks and chin."""
    mesh, relief = head.mesh[:, :2], head.relief
    outline = np.vstack([mesh[MASK_TOP], mesh[JAW] * (1.02, 1.03)])
    x, y = EXTENT.grid(COLOUR_STEP)
    cover = EXTENT.polygon(x.shape, outline)
    for start, end in EAR_LOOPS:
        strap = np.array([mesh[start], mesh[end] * (1.08, 1)])
        cover = np.maximum(cover, EXTENT.polygon(x.shape, [*strap, *np.add(strap[::-1], (0, 2.5))]))
    pleats = 1 - 0.13 * ((y + 0.002 * x**2) % 19 / 19) - 0.22 * (x / 75) ** 2
    colour = mix(relief.colour, pleats[..., None] * cloth, cover)
    spanned = blur(cv2.erode(relief.z, np.ones((11, 11))), 5) - 2
    share = blur(resized(cover, relief.z.shape), 1)
    z = relief.z + share * np.minimum(spanned - relief.z, 0)
    opacity = np.maximum(relief.opacity, cover)
    return replace(head, relief=replace(relief, z=z, colour=colour, opacity=opacity))


def _surface(landmarks: Floats, crown: float) -> Floats:
    """An ellipsoid for the skull, bent by radial basis functions to pass through Nx3 landmarks."""

    def skull(places: Floats) -> Floats:
        inside = 1 - (places[:, 0] / (0.85 * HAIR_HALF_WIDTH)) ** 2 - (places[:, 1] / crown) ** 2
        return -SKULL_DEPTH * np.sqrt(np.maximum(inside, 0) + 0.02)

    def distances(places: Floats) -> Floats:
        squares = (places**2).sum(1)[:, None] + (knots**2).sum(1) - 2 * places @ knots.T
        return np.sqrt(np.maximum(squares, 0) + ROUNDING_MM**2)

    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    rim = np.column_stack([EXTENT.right * np.cos(angles), EXTENT.bottom * np.sin(angles)])
    knots = np.vstack([landmarks[:, :2], rim])
    misfit = np.concatenate([landmarks[:, 2] - skull(landmarks), np.zeros(len(rim))])
    weights = np.linalg.solve(distances(knots) - 0.3 * np.eye(len(knots)), misfit)
    x, y = EXTENT.grid(RELIEF_STEP)
    places = np.column_stack([x.ravel(), y.ravel()])
    return (skull(places) + distances(places) @ weights).reshape(x.shape).astype(np.float32)
