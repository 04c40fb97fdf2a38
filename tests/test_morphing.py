from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceproof.faces.landmarks68 import OUTER_LIPS, landmarks68
from faceproof.faces.portrait_quality import face_quality
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.morphing import morph, warp_to
from faceproof.synth.morph_sets.smdd.artefacts import artefact_in

DLIB_PREDICTOR = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


@pytest.fixture(scope="module")
def pictures(face_files):
    return [read_image(path) for path in face_files[:2]]


@pytest.fixture(scope="module")
def faces(pictures):
    return [find_faces(picture)[0] for picture in pictures]


@pytest.fixture(scope="module")
def points(pictures, faces):
    return [landmarks68(picture, face) for picture, face in zip(pictures, faces, strict=True)]


@pytest.mark.parametrize("end", [0, 1])
def test_the_ends_give_back_each_face(pictures, points, end):
    assert np.array_equal(morph(*pictures, *points, blend=end, warp=end), pictures[end])


def test_warp_sets_the_shape_apart_from_the_colour(pictures, points):
    moved = points[0] * 0.9 + (35, 15)
    result = morph(*pictures, points[0], moved, blend=0, warp=1)
    found = landmarks68(result, find_faces(result)[0])
    assert abs(found - moved).mean() < abs(found - points[0]).mean() / 4


@given(st.integers(0, 10**6), st.integers(150, 260), st.integers(150, 260))
def test_landmarks_land_on_their_targets(seed, width, height):
    random = np.random.default_rng(seed)
    grid = np.dstack(np.meshgrid([0.25, 0.5, 0.75], [0.25, 0.5, 0.75])).reshape(-1, 2)
    source, target = (grid * (width, height) + random.uniform(-5, 5, grid.shape) for _ in "ab")
    places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32) + 0.5
    (warped,) = warp_to([places], [source], target)
    columns, rows = target.astype(int).T
    assert abs(warped[rows, columns] - source).max() < 2


def test_points_that_coincide_or_leave_the_picture_are_no_trouble(pictures, points):
    odd = points[0].copy()
    odd[66], odd[8] = odd[62], (250, 600)
    assert np.array_equal(morph(*pictures, odd, points[1], blend=0, warp=0), pictures[0])


def test_the_filter_names_each_artefact(pictures, points):
    def verdict(first, second, shapes=points):
        target = (shapes[0] + shapes[1]) / 2
        return artefact_in(warp_to([first, second], shapes, target), shapes, target)

    blackened = [
        cv2.fillPoly(picture.copy(), [shape[OUTER_LIPS].astype(np.int32)], (0, 0, 0))
        for picture, shape in zip(pictures, points, strict=True)
    ]
    assert verdict(*pictures) is None
    assert verdict(*blackened) == "black mouth"
    assert verdict(pictures[0], np.roll(pictures[1], 25, axis=0)) == "ghosting"
    assert verdict(*pictures, [points[0], points[1] * (0.5, 1)]) == "distortion"


def test_quality_falls_with_blur_sunglasses_and_a_turned_head(pictures, faces):
    picture, face = pictures[0], faces[0]
    plain = face_quality(picture, face)
    shaded = picture.copy()
    for eye in face.eyes.astype(int).tolist():
        cv2.circle(shaded, eye, int(face.eye_distance * 0.45), (20, 20, 20), -1)
    turn, _ = cv2.Rodrigues(np.array([0, 0.6, 0]))
    centre = face.mesh.mean(axis=0)
    turned = replace(face, mesh=(face.mesh - centre) @ turn + centre)
    assert face_quality(cv2.GaussianBlur(picture, (0, 0), 4), face).sharpness < plain.sharpness / 2
    assert face_quality(shaded, face).visibility < plain.visibility / 2
    assert face_quality(picture, turned).pose < plain.pose / 2
    assert face_quality(picture // 2, face).score == pytest.approx(plain.score, abs=0.02)


def test_dlib_and_the_mesh_give_the_same_points(pictures, faces, points):
    pytest.importorskip("dlib")
    if not DLIB_PREDICTOR.exists():
        pytest.skip("Debian's libdlib-data is not installed")
    found = landmarks68(pictures[0], faces[0], DLIB_PREDICTOR)
    assert 0 < np.linalg.norm(found - points[0], axis=1).mean() < 0.1 * faces[0].eye_distance
