import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceproof.faces.pose import head_pose
from faceproof.faces.quality import measure_quality
from faceproof.faces.scene import Scene, find_scene
from faceproof.media.images import read_image
from faceproof.types import Capture, Face, Kind
from tools.spoilings import HARMLESS, SPOILINGS


@pytest.fixture(scope="module")
def portraits(face_files):
    return [find_scene(Capture(read_image(path))) for path in face_files[:4]]


def faults(scene, kind=Kind.DOCUMENT):
    return [m.code for m in measure_quality(scene, scene.faces[0], kind) if not m.passed]


def changed(scene, change):
    return find_scene(Capture(change(scene.capture.rgb, scene.faces[0])))


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_passes(name, portraits):
    assert [faults(changed(scene, HARMLESS[name])) for scene in portraits] == [[]] * 4


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("brightness x0.1", "too_dark"),
        ("brightness x2", "too_bright"),
        ("contrast x0.15", "low_contrast"),
        ("washed out", "low_contrast"),
        ("half in shadow, x0.05", "too_dark"),
        ("stripes", "patterned"),
        ("blur, sigma 6", "blurred"),
        ("blur, then noise", "blurred"),
        ("motion blur, 25 px slanted", "blurred"),
        ("pixelation, 8 px", "pixelated"),
        ("noise, sigma 40", "too_noisy"),
        ("inverted grey", "not_a_photograph"),
        ("cartoon", "not_a_photograph"),
        ("solarised", "not_a_photograph"),
        ("posterised, 4 levels", "too_compressed"),
        ("cropped to the face", "face_cropped"),
        ("skin-coloured mask", "mouth_covered"),
        ("bar over the eyes", "eyes_covered"),
        ("sticker on the nose", "face_covered"),
    ],
)
def test_a_spoilt_photo_fails_for_its_cause(name, code, portraits):
    spoilt = [changed(scene, SPOILINGS[name]) for scene in portraits]
    found = [faults(scene) for scene in spoilt if scene.faces]
    assert len(found) >= 2
    assert all(code in codes for codes in found), found


def test_a_selfie_needs_less_than_a_document(portraits):
    small = find_scene(Capture(np.ascontiguousarray(portraits[0].capture.rgb[::3, ::3])))
    assert faults(small)[0] == "face_too_small"
    assert faults(small, Kind.SELFIE) == []


@given(st.floats(-900, 900), st.floats(0.01, 5), st.integers(0, 255))
def test_any_mesh_on_a_blank_picture_has_finite_measures_and_fails(portraits, shift, zoom, level):
    face = Face(portraits[0].faces[0].mesh * zoom + shift)
    scene = Scene(Capture(np.full((90, 120, 3), level, np.uint8)), (face,))
    assert np.isfinite([m.value for m in measure_quality(scene, face, Kind.LIVE)]).all()
    assert "low_contrast" in faults(scene, Kind.LIVE)


@given(st.floats(-40, 40))
def test_turning_a_mesh_adds_to_its_yaw(portraits, degrees):
    face = portraits[0].faces[0]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turned = Face(face.mesh @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]))
    assert head_pose(turned).yaw == pytest.approx(head_pose(face).yaw + degrees, abs=0.5)
