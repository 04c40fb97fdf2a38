"""Ways in which a morph was once cleared, through the whole pipeline."""

import shutil

import cv2
import numpy as np
import pytest

import faceproof
from faceproof.decision.profile import Profile
from faceproof.detectors.registry import load_detector
from faceproof.examples import CLEAN, MORPH
from faceproof.media.images import read_image
from faceproof.models.folder import SHIPPED_MODELS
from tests.test_released_files import MODEL, STORED

FAULTS = {
    "clear": ["honest.jpg"],
    "attack": [
        "morph.jpg", "morph-beside-larger-face.jpg", "morph-on-form.pdf", "morph.dg2",
        "morph-hair-hidden.jpg",
    ],
    "inconclusive": ["honest-blurred.jpg", "drawing.png", "masked.jpg", "enlarged-thumbnail.jpg"],
    "attack inconclusive": [
        "morph-dark.jpg", "morph-overexposed.jpg", "morph-blurred.jpg", "morph-tight-crop.jpg",
        "morph-page2-flagged-preview.tif", "morph-second-mpo.jpg", "morph-transparent-half.png",
        "wobbled-still.mp4",
    ],
}  # fmt: skip


@pytest.fixture(scope="module")
def clean():
    return read_image(CLEAN.picture)


@pytest.fixture(scope="module")
def morph():
    return read_image(MORPH.picture)


def beside(main, other, side):
    """`main` at 900 pixels, with `other` next to it at `side`."""
    canvas = np.full((900, 900 + side, 3), 200, np.uint8)
    canvas[:, :900] = cv2.resize(main, (900, 900), interpolation=cv2.INTER_CUBIC)
    canvas[-side:, 900:] = cv2.resize(other, (side, side), interpolation=cv2.INTER_AREA)
    return canvas


def profile(detector="morph", mode="colour", model=None, **thresholds):
    model = model or load_detector(detector).model
    return Profile(thresholds=[{"detector": detector, "model": model, "mode": mode, **thresholds}])


@pytest.mark.parametrize(("right", "names"), FAULTS.items())
def test_the_known_faults_get_the_right_answer(test_data, right, names):
    found = {name: faceproof.check(test_data / "faults" / name).verdict for name in names}
    assert {name: verdict for name, verdict in found.items() if verdict not in right} == {}


@pytest.mark.parametrize("detector", ["morph", MODEL, lambda rgb: 1.0])
def test_a_poor_photo_is_neither_cleared_nor_accused_by_any_detector(morph, detector):
    result = faceproof.check(morph // 12, detectors=[detector])
    assert (result.verdict, result.code) == ("inconclusive", "too_dark")
    quality = result.to_dict()["faces"][0]["quality"]
    assert quality["InterEyeDistance"]["passed"] and not quality["DynamicRange"]["passed"]


def test_every_face_that_is_large_enough_is_checked(face_files, morph):
    honest = read_image(face_files[3])
    result = faceproof.check(beside(honest, morph, 512))
    assert (result.code, result.faces[1].verdict) == ("morph", "attack")
    spoilt = faceproof.check(beside(honest, morph // 5, 420))
    assert spoilt.verdict == "inconclusive" and len(spoilt.faces) == 2


def test_a_face_too_small_to_check_is_not_marked_clear_and_holds_nothing_up(face_files, morph):
    result = faceproof.check(beside(read_image(face_files[3]), morph, 180))
    assert result.verdict == "clear"
    assert (result.faces[1].verdict, result.faces[1].code) == ("inconclusive", "face_too_small")


@pytest.mark.usefixtures("dlib_weights")
def test_no_reference_excuses_a_photo_that_a_profile_flags(clean):
    strict = profile(threshold=0)
    for reference in (clean, np.zeros_like(clean), b"no picture"):
        result = faceproof.check(clean, reference=reference, profile=strict)
        assert (result.code, result.checks["morph"].threshold) == ("morph", 0)
    assert faceproof.check(clean, reference=clean).match.same_person
    assert faceproof.check(clean, reference=b"no picture").code == "unreadable"


@pytest.mark.parametrize("empty", [{"reference": ""}, {"reference": b""}, {"depth": ""}])
def test_an_empty_reference_or_depth_is_refused(clean, empty):
    with pytest.raises(faceproof.InputError, match="is empty"):
        faceproof.check(clean, **empty)


@pytest.mark.parametrize("thresholds", [{"threshold": 79}, {"clear_below": -0.1}])
def test_a_threshold_outside_the_scores_range_is_refused(morph, thresholds):
    with pytest.raises(faceproof.InputError, match="run from 0 to 1"):
        faceproof.check(morph, profile=profile(model="any", **thresholds))


def test_a_threshold_on_the_framing_is_not_used(clean, caplog):
    result = faceproof.check(clean, profile=profile("presentation", model="old", threshold=0.0012))
    assert (result.verdict, result.checks["presentation"].threshold) == ("clear", 0.5)
    assert "is not used" in caplog.text
    stricter = faceproof.check(clean, profile=profile("presentation", threshold=0.3))
    assert stricter.checks["presentation"].threshold == 0.3


@pytest.mark.usefixtures("dlib_weights")
def test_a_released_profile_serves_its_own_weights_and_no_others(clean):
    released = load_detector(MODEL).released_model
    assert released != load_detector(MODEL).model
    result = faceproof.check(clean, detectors=[MODEL], profile=STORED / "profile.toml")
    assert result.profile.startswith("profile.toml:")
    with pytest.raises(faceproof.InputError, match="calibrate` again"):
        faceproof.check(clean, profile=profile(model=released[::-1], threshold=0.9))
    lax = profile("tiny-morph", "reference", released, threshold=1)
    lax.thresholds += profile("tiny-morph", "colour", released, threshold=1).thresholds
    paired = faceproof.check(clean, reference=clean, detectors=[MODEL], profile=lax)
    assert paired.code == "no_threshold"


def test_a_replaced_folder_is_loaded_afresh_and_shadows_no_shipped_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(MODEL, "morph")
    assert load_detector("./morph").name == "tiny-morph"
    assert load_detector("./morph") is load_detector("./morph")
    assert load_detector("morph").name == "morph"
    shutil.copytree(SHIPPED_MODELS / "morph", "morph", dirs_exist_ok=True)
    assert load_detector("./morph").model == load_detector("morph").model
