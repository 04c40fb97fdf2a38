import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from faceproof.decision.kinds import Gate
from faceproof.decision.pooling import middle_frame
from faceproof.decision.verdicts import combine_faces, gated, is_bystander, judge, urgency
from faceproof.detectors.identity import match_at
from faceproof.detectors.morph.differential import Likeness, combine
from faceproof.types import (
    Assessment,
    Check,
    Code,
    Face,
    Family,
    Finding,
    Kind,
    Mode,
    QualityMeasure,
    Verdict,
)

THRESHOLDS = dict.fromkeys(Mode, 0.5)


def finding(score, family=Family.PRESENTATION, mode=Mode.DEPTH, **details):
    status = "failed" if score is None else "ok"
    return Finding("any", family, "0", mode, score, status, **details)


@pytest.mark.parametrize(
    ("found", "kind", "expected"),
    [
        (finding(0.49), Kind.LIVE, "clear"),
        (finding(0.5), Kind.LIVE, "attack"),
        (finding(0.1, mode=Mode.COLOUR), Kind.LIVE, "inconclusive"),
        (finding(0.9, mode=Mode.COLOUR), Kind.LIVE, "attack"),
        (finding(0.1, mode=Mode.COLOUR), Kind.DOCUMENT, "clear"),
        (finding(0.9, limitation="holes"), Kind.LIVE, "attack"),
        (finding(0.9, can_flag=False), Kind.LIVE, "inconclusive"),
    ],
)
def test_one_findings_verdict(found, kind, expected):
    assert judge(found, THRESHOLDS, kind).verdict == expected


@given(
    st.floats(-9, 9),
    st.sampled_from(Kind),
    st.sampled_from([{"limitation": "blurred"}, {"can_flag": False}, {"score": None}]),
)
def test_trouble_never_clears(score, kind, trouble):
    assert judge(finding(**{"score": score, **trouble}), THRESHOLDS, kind).verdict != "clear"
    assert judge(finding(score), {}, kind).verdict == "inconclusive"


def test_a_detector_that_ignores_the_reference_clears_only_the_same_person():
    alone = finding(0.1, Family.MORPH, Mode.COLOUR)
    assert judge(alone, THRESHOLDS, Kind.DOCUMENT).verdict == "clear"
    matches = [match_at(0.3), match_at(0.7), match_at(0.3, "several faces")]
    codes = [judge(alone, THRESHOLDS, Kind.DOCUMENT, match=match).code for match in matches]
    assert codes == ["ok", "different_person", "unusable_reference"]


@pytest.mark.parametrize(
    ("score", "verdict", "code"),
    [(0.19, "clear", "ok"), (0.2, "inconclusive", "uncertain"), (0.5, "attack", "morph")],
)
def test_between_two_thresholds_a_face_is_inconclusive(score, verdict, code):
    found = finding(score, Family.MORPH, Mode.COLOUR)
    check = judge(found, THRESHOLDS, Kind.DOCUMENT, clear_below={Mode.COLOUR: 0.2})
    assert (check.verdict, check.code) == (verdict, code)


@given(st.floats(0, 1), st.sampled_from(Gate))
def test_the_gate_stops_what_it_names_in_supporting_findings_too(score, gate):
    dark = QualityMeasure("UnderExposurePrevention", 3, False, Code.TOO_DARK, "retake it")
    found = gated(finding(0, supporting=(finding(score, mode=Mode.COLOUR),)), [dark], gate)
    check = judge(found, THRESHOLDS, Kind.LIVE)
    flagged = score >= 0.5 and gate is not Gate.CLEARED_OR_ACCUSED
    unflagged = "ok" if gate is Gate.NONE else "too_dark"
    assert check.code == ("presentation_attack" if flagged else unflagged)


def face(width):
    return Face(np.linspace([0, 0, 0], [width, width, 0], 468))


@pytest.mark.parametrize(
    ("width", "family", "code", "excused"),
    [
        (49, Family.PRESENTATION, Code.UNUSABLE_DEPTH, True),
        (50, Family.PRESENTATION, Code.UNUSABLE_DEPTH, False),
        (49, Family.MORPH, Code.FACE_TOO_SMALL, True),
        (49, Family.MORPH, Code.BLURRED, False),
    ],
)
def test_only_a_small_face_is_a_bystander(width, family, code, excused):
    check = Check(Verdict.INCONCLUSIVE, "", code=code)
    assert is_bystander(face(width), face(100), check, family) is excused


# One face: its own score, whether it is too poor, whether it is excused, and its likeness.
faces = st.tuples(st.floats(0, 1), st.booleans(), st.booleans(), st.floats(0, 1.2))
pages = st.lists(faces, max_size=3)
limits = st.fixed_dictionaries(dict.fromkeys(Mode, st.floats(0, 1)))


def file_verdict(pages, thresholds, reference):
    """A file through the differential rule and all of `decision`, in the pipeline's order."""

    def check(score, poor, distance):
        found = finding(score, Family.MORPH, Mode.COLOUR)
        if reference:
            found = combine(found, Likeness(distance, 0), match_at(distance))
        quality = [QualityMeasure("Sharpness", 0, not poor, Code.BLURRED, "retake it")]
        found = gated(found, quality, Gate.CLEARED_OR_ACCUSED)
        return judge(found, thresholds, Kind.DOCUMENT)

    def assess(page):
        checks = [check(score, poor, distance) for score, poor, _, distance in page]
        morph = combine_faces(checks, [excused for _, _, excused, _ in page])
        checks = {Family.MORPH: morph}
        return Assessment(Kind.DOCUMENT, morph.verdict, "", checks, page, code=morph.code)

    return max(map(assess, pages), key=urgency).verdict


@settings(max_examples=300)
@given(st.lists(pages, min_size=1, max_size=3), limits, st.booleans(), faces, pages, limits)
def test_no_reference_page_face_or_lower_threshold_undoes_an_attack(
    file, thresholds, reference, extra_face, extra_page, shares
):
    assume(file_verdict(file, thresholds, reference) is Verdict.ATTACK)
    lower = {mode: thresholds[mode] * shares[mode] for mode in Mode}
    for changed in (
        (file, thresholds, True),
        ([extra_page, *file, extra_page], thresholds, reference),
        ([[extra_face, *page] for page in file], thresholds, reference),
        (file, lower, reference),
    ):
        assert file_verdict(*changed) is Verdict.ATTACK


def test_more_frames_mean_fewer_false_alarms():
    scores = np.random.default_rng(0).random((500, 16)).tolist()

    def alarms(count):
        return np.mean([middle_frame(s[:count], float, lambda _: True) > 0.8 for s in scores])

    assert alarms(1) > 0.15 > alarms(5) > 0.02 > alarms(16)


def test_a_few_judged_frames_do_not_speak_for_a_poor_clip():
    assert middle_frame([1, 2, -1, -2], abs, lambda frame: frame > 0) == 2
    assert middle_frame([1, -1, -2, -3], abs, lambda frame: frame > 0) == -2
