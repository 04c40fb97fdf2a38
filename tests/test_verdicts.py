import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceproof.decision.verdicts import judge
from faceproof.types import Family, Finding, Kind, Mode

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
    st.sampled_from([Kind.DOCUMENT, Kind.LIVE]),
    st.sampled_from([{"limitation": "blurred"}, {"can_flag": False}, {"score": None}]),
)
def test_trouble_never_clears(score, kind, trouble):
    assert judge(finding(**{"score": score, **trouble}), THRESHOLDS, kind).verdict != "clear"
    assert judge(finding(score), {}, kind).verdict == "inconclusive"


def test_a_reference_that_the_detector_ignored_never_clears():
    alone = finding(0.1, Family.MORPH, Mode.COLOUR)
    assert judge(alone, THRESHOLDS, Kind.DOCUMENT).verdict == "clear"
    assert judge(alone, THRESHOLDS, Kind.DOCUMENT, has_reference=True).verdict == "inconclusive"
