import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceproof.decision.verdicts import judge
from faceproof.detectors import identity
from faceproof.detectors.morph import differential
from faceproof.detectors.morph.differential import Likeness, with_reference
from faceproof.detectors.registry import load_detector
from faceproof.faces.matching.dlib_resnet import dlib_resnet
from faceproof.faces.scene import Scene, find_scene
from faceproof.media.images import read_image
from faceproof.models import downloads
from faceproof.synth.morph_sets.morphing import morph
from faceproof.types import Capture, Family, Finding, Kind, Mode, Verdict

THRESHOLDS = load_detector("morph").thresholds


def single(margin, **details):
    odds = np.exp(margin) * THRESHOLDS[Mode.COLOUR] / (1 - THRESHOLDS[Mode.COLOUR])
    return Finding("morph", Family.MORPH, "m", Mode.COLOUR, float(odds / (1 + odds)), **details)


def combine(single, likeness):
    return differential.combine(single, likeness, identity.match_at(likeness.distance))


def verdict(finding):
    return judge(finding, THRESHOLDS, Kind.DOCUMENT)


def against(photo, reference, margin=-5.0):
    scene = find_scene(Capture(photo))
    scene = Scene(scene.capture, scene.faces, reference=find_scene(Capture(reference)))
    return with_reference(single(margin), scene, scene.faces[0])


def retaken(rgb):
    return cv2.resize((0.7 * rgb[:, ::-1]).astype(np.uint8), (300, 300))


@pytest.fixture(scope="module")
def people(face_files):
    return [read_image(path) for path in face_files]


@pytest.mark.usefixtures("dlib_weights")
def test_the_same_person_is_clear(people):
    finding = against(people[0], retaken(people[0]))
    assert finding.mode is Mode.REFERENCE
    assert finding.measures["same_person"]
    assert verdict(finding).verdict is Verdict.CLEAR


@pytest.mark.usefixtures("dlib_weights")
def test_a_morph_scores_far_higher_than_either_contributor(people):
    points = [find_scene(Capture(rgb)).faces[0].mesh[::3, :2] for rgb in people[:2]]
    morphed = morph(*people[:2], *points)
    for rgb in people[:2]:
        assert against(morphed, retaken(rgb)).score > 20 * against(rgb, retaken(rgb)).score


@pytest.mark.usefixtures("dlib_weights")
def test_another_person_is_said_plainly(people):
    check = verdict(against(people[0], people[1]))
    assert check.verdict is Verdict.INCONCLUSIVE
    assert "another person" in check.reason


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rgb: np.full_like(rgb, 128), "no face found in the reference"),
        (lambda rgb: np.hstack([rgb, rgb]), "several faces"),
        (lambda rgb: cv2.resize(rgb, (70, 70), interpolation=cv2.INTER_AREA), "too small"),
    ],
)
@pytest.mark.usefixtures("dlib_weights")
def test_an_unusable_reference_is_inconclusive_unless_the_photo_is_flagged(people, spoil, cause):
    for margin, expected in ((-5.0, Verdict.INCONCLUSIVE), (0.5, Verdict.ATTACK)):
        check = verdict(against(people[0], spoil(people[0]), margin))
        assert check.verdict is expected
        assert cause in check.reason


def test_missing_weights_are_inconclusive_with_the_cause(people, tmp_path, monkeypatch):
    def offline(*arguments):
        raise OSError("no network")

    scene = find_scene(Capture(people[0]))
    monkeypatch.setenv("FACEPROOF_MODELS", str(tmp_path))
    monkeypatch.setattr(downloads, "download", offline)
    monkeypatch.setattr(identity, "dlib_resnet", dlib_resnet.__wrapped__)
    paired = Scene(scene.capture, scene.faces, reference=scene)
    check = verdict(with_reference(single(-5.0), paired, scene.faces[0]))
    assert check.verdict is Verdict.INCONCLUSIVE
    assert "cannot fetch dlib-resnet" in check.reason


margins, averagings = st.floats(-30, 30), st.floats(-0.3, 0.3)


@given(st.floats(1e-6, 30), st.floats(0, 1.2), averagings)
def test_a_photo_flagged_on_its_own_stays_flagged(margin, distance, averaging):
    assert verdict(combine(single(margin), Likeness(distance, averaging))).verdict is Verdict.ATTACK


@given(margins, st.floats(0.6, 1.4), averagings, st.floats(0, 1))
def test_no_threshold_clears_another_person(margin, distance, averaging, threshold):
    finding = combine(single(margin), Likeness(distance, averaging))
    assert judge(finding, {Mode.REFERENCE: threshold}, Kind.DOCUMENT).verdict is not Verdict.CLEAR


@given(margins, st.floats(0, 1.2), st.floats(0, 0.3), st.floats(0, 5))
def test_the_score_rises_with_both_kinds_of_evidence(margin, distance, farther, worse):
    higher = combine(single(margin + worse), Likeness(distance + farther, 0))
    assert higher.score >= combine(single(margin), Likeness(distance, 0)).score


def test_the_default_suits_another_sitting_and_still_catches_a_traceless_morph():
    assert verdict(combine(single(-5.0), Likeness(0.44, 0))).verdict is Verdict.CLEAR
    assert verdict(combine(single(-20.0), Likeness(0.53, 0))).verdict is Verdict.ATTACK


def test_a_likeness_does_not_lift_the_photos_own_limitation():
    finding = combine(single(-5.0, limitation="the face is too small"), Likeness(0.2, 0))
    assert verdict(finding).verdict is Verdict.INCONCLUSIVE
