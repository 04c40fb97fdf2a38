import io
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps

import faceproof
from faceproof.datasets.scores import read_scores
from faceproof.errors import InputError
from faceproof.examples import TSHIRT
from faceproof.media.captures import read_capture
from faceproof.media.depth import read_depth_map
from faceproof.media.frames import ORIENTATION, Limits, OverLimitError, covers_picture
from faceproof.types import Capture, Depth, Intrinsics

MILLIMETRES = (600 + np.arange(48 * 64).reshape(48, 64) % 701).astype(np.uint16)
LEVELS = (MILLIMETRES % 200 + 20).astype(np.uint8)


def encoded(array, format="PNG", orientation=1):
    image, file = Image.fromarray(array), io.BytesIO()
    exif = image.getexif()
    exif[ORIENTATION] = orientation
    image.save(file, format, exif=exif.tobytes())
    return file.getvalue()


def read_depth(*arguments, **options):
    return read_depth_map(*arguments, **options).depth


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


METRIC_FILES = {
    "a.png": encoded(MILLIMETRES),
    "channels.png": cv2.imencode(".png", np.dstack([MILLIMETRES] * 3))[1].tobytes(),
    "a.pgm": cv2.imencode(".pgm", MILLIMETRES)[1].tobytes(),
    "a.tif": encoded(MILLIMETRES, "TIFF"),
    "metres.tif": encoded(MILLIMETRES / np.float32(1000), "TIFF"),
    "a.npy": npy(MILLIMETRES),
    "metres.NPY": npy(MILLIMETRES / 1000),
    "float millimetres.npy": npy(MILLIMETRES.astype(np.float32)),
    "big-endian column.npy": npy(np.asfortranarray(MILLIMETRES.astype(">i4"))[..., None]),
    "batch.npy": npy(MILLIMETRES[None]),
    "no suffix": npy(MILLIMETRES),
}


@pytest.mark.parametrize("name", METRIC_FILES)
def test_every_metric_form_gives_the_same_millimetres(name, tmp_path):
    (tmp_path / name).write_bytes(METRIC_FILES[name])
    for source in (tmp_path / name, str(tmp_path / name), METRIC_FILES[name]):
        depth = read_depth(source)
        assert depth.metric
        np.testing.assert_allclose(depth.values, MILLIMETRES, atol=0.01)


@given(arrays(np.uint16, (6, 7), elements=st.just(0) | st.integers(256, 19000)))
def test_metres_and_millimetres_agree_and_zero_is_a_hole(stored):
    expected = np.where(stored == 0, np.nan, stored)
    for source in (stored, stored / 1000, Image.fromarray(stored)):
        np.testing.assert_allclose(read_depth(source).values, expected, atol=0.01)


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf, -1, 65535, 65.535])
def test_holes(hole):
    stored = MILLIMETRES / 1000
    stored[3, 4] = hole
    before = stored.copy()
    assert np.argwhere(np.isnan(read_depth(stored).values)).tolist() == [[3, 4]]
    np.testing.assert_array_equal(stored, before)


def test_metres_with_a_distant_background_are_still_metres():
    stored = np.full((48, 64), 400.0)
    stored[20:30, 20:30] = 0.75
    assert read_depth(stored).values[25, 25] == 750


@pytest.mark.parametrize(
    "source",
    [
        LEVELS,
        LEVELS.astype(np.float32),
        encoded(LEVELS),
        encoded(np.dstack([LEVELS] * 3)),
        Image.fromarray(LEVELS).convert("P"),
        Image.fromarray(LEVELS).convert("LA"),
    ],
    ids=["array", "floats", "grey", "three channels", "palette", "alpha"],
)
def test_8_bit_depth_needs_its_direction(source):
    with pytest.raises(InputError, match="--depth-near"):
        read_depth(source)
    assert not read_depth(source, "dark").metric
    np.testing.assert_array_equal(read_depth(source, "dark").values, LEVELS)
    np.testing.assert_array_equal(read_depth(source, "bright").values, 255 - LEVELS)


def test_a_direction_does_not_turn_metric_depth_inside_out():
    np.testing.assert_array_equal(read_depth(MILLIMETRES, "bright").values, MILLIMETRES)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (encoded(cv2.applyColorMap(LEVELS, cv2.COLORMAP_JET)), "colour map"),
        (cv2.applyColorMap(LEVELS, cv2.COLORMAP_BONE), "colour map"),
        (npy(np.array([{"a": 1}], object)), "array of numbers"),
        (pickle.dumps(MILLIMETRES), "not a JPEG"),
        (npy(MILLIMETRES)[:-100], "npy"),
        (encoded(MILLIMETRES)[:-100], "cut short"),
        (np.zeros((4, 48, 64)), "HxW"),
        (np.zeros((0, 5)), "HxW"),
        (MILLIMETRES > 700, "HxW"),
        ("absent.npy", "No such file"),
    ],
    ids=range(10),
)
def test_unusable_depth_is_refused_with_the_reason(source, cause):
    with pytest.raises(InputError, match=f"^depth: .*{cause}"):
        read_depth(source, "dark")


@pytest.mark.parametrize("source", [npy(MILLIMETRES), encoded(MILLIMETRES)], ids=["npy", "png"])
def test_depth_past_the_pixel_limit_is_refused(source):
    with pytest.raises(OverLimitError, match="limit of 1,000 pixels"):
        read_depth(source, limits=Limits(max_pixels=1000))


@pytest.mark.parametrize(
    ("unit", "steps_a_millimetre"),
    [("0.1mm", 10), ("0,1 MM", 10), (0.1, 10), ("0.0001m", 10), ("um", 1000), ("cm", 0.1)],
)
def test_a_declared_unit_gives_millimetres(unit, steps_a_millimetre):
    stored = MILLIMETRES * float(steps_a_millimetre)
    stored[0, :2] = 0, 65535
    values = read_depth(stored, unit=unit).values
    assert np.isnan(values[0, :2]).all()
    np.testing.assert_allclose(values[1:], MILLIMETRES[1:], rtol=1e-5)


@pytest.mark.parametrize("unit", ["", "inch", 0, "-1mm", float("nan"), "1e999"])
def test_what_is_no_unit_is_refused(unit):
    with pytest.raises(InputError, match="depth_unit must be a length"):
        read_depth(MILLIMETRES, unit=unit)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
@pytest.mark.parametrize("orientation", [2, 3, 6, 8])
def test_depth_turns_with_the_pictures_tag(format, orientation):
    picture = encoded(np.dstack([LEVELS] * 3), format, orientation)
    tagged = encoded(MILLIMETRES, orientation=orientation)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(tagged))))
    # Depth that is already upright can be told by its shape only after a quarter turn.
    for depth in [MILLIMETRES, tagged] + [upright] * (orientation > 4):
        np.testing.assert_array_equal(read_capture(picture, depth).depth.values, upright)


@pytest.mark.parametrize(
    ("shape", "covers"),
    [((480, 848), True), ((90, 160), True), ((480, 640), False), ((1280, 720), False)],
)
def test_scaled_depth_covers_the_picture_and_another_shape_does_not(shape, covers):
    assert covers_picture(Depth(np.ones(shape)), (1280, 720)) is covers


def test_a_capture_takes_the_depth_and_intrinsics_given_with_it():
    camera = Intrinsics(60, 60, 32, 24)
    capture = read_capture(Capture(np.dstack([LEVELS] * 3)), MILLIMETRES, intrinsics=camera)
    assert capture.intrinsics == camera
    np.testing.assert_array_equal(capture.depth.values, MILLIMETRES)


def test_tenths_of_a_millimetre_are_named_as_the_cause_and_can_be_declared(tmp_path):
    tenths = tmp_path / "d405.png"
    Image.fromarray(np.asarray(Image.open(TSHIRT.depth)).clip(0, 6000) * 10).save(tenths)
    expected = faceproof.check(TSHIRT.picture, depth=TSHIRT.depth)
    assert "--depth-unit" not in expected.reason
    undeclared = faceproof.check(TSHIRT.picture, depth=tenths)
    assert undeclared.verdict != "clear"
    assert "--depth-unit" in undeclared.faces[0].findings[0].limitation
    declared = faceproof.check(TSHIRT.picture, depth=tenths, depth_unit="0.1mm")
    score = pytest.approx(expected.checks["presentation"].score, abs=1e-3)
    assert (declared.reason, declared.checks["presentation"].score) == (expected.reason, score)
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(f"path,label,depth,Depth unit\n{TSHIRT.picture},attack,d405.png,0.1 mm\n")
    [rows] = read_scores(faceproof.score(manifest, tmp_path / "scores.csv", workers=1))
    assert rows.scores[0] == score
