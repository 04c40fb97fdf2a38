"""The only place where thresholds are applied. Trouble never yields `clear`."""

from collections.abc import Iterable, Mapping, Sequence

from faceproof.types import Assessment, Check, Code, Face, Family, Finding, Kind, Mode, Verdict

# The first of these that is present wins.
SEVERITY = (Verdict.ATTACK, Verdict.ERROR, Verdict.INCONCLUSIVE, Verdict.CLEAR)
# Faces under this share of the main face's width can flag an input but not hold it up.
BYSTANDER_WIDTH = 0.5

NO_FACE = Check(
    Verdict.INCONCLUSIVE, "no face found; retake with the whole face in view", code=Code.NO_FACE
)
MORPH_NOT_APPLICABLE = Check(
    Verdict.NOT_APPLICABLE, "morphs are looked for in document photos", code=Code.NOT_APPLICABLE
)
NEEDS_DEPTH = "colour alone cannot show that a face is live; retake with registered depth"
REFERENCE_UNUSED = "{} did not compare the photo with the reference"
NOTHING_FOUND = {
    (Family.MORPH, Kind.DOCUMENT): "no sign of a morph",
    (Family.PRESENTATION, Kind.DOCUMENT): (
        "no face on a garment; this makes no claim that anyone was in front of a camera"
    ),
    (Family.PRESENTATION, Kind.LIVE): "depth and colour agree with a live face",
}


def judge(
    finding: Finding, thresholds: Mapping[Mode, float], kind: Kind, *, has_reference: bool = False
) -> Check:
    """One face's verdict. A score at or over the threshold is an attack."""
    threshold = thresholds.get(finding.mode)
    if finding.score is None:
        return Check(Verdict.INCONCLUSIVE, finding.status, None, threshold, code=finding.code)
    if threshold is None:
        reason = f"{finding.detector} has no threshold for {finding.mode} scores; calibrate one"
        return Check(Verdict.INCONCLUSIVE, reason, finding.score, code=Code.NO_THRESHOLD)
    if finding.score >= threshold and finding.can_flag:
        verdict, reason = Verdict.ATTACK, finding.suspicion or f"{finding.detector} flagged a face"
    elif finding.limitation or not finding.can_flag:
        verdict, reason = Verdict.INCONCLUSIVE, finding.limitation or "the score is unreliable"
    elif kind is Kind.LIVE and finding.mode is not Mode.DEPTH:
        verdict, reason = Verdict.INCONCLUSIVE, NEEDS_DEPTH
    elif has_reference and finding.family is Family.MORPH and finding.mode is not Mode.REFERENCE:
        verdict, reason = Verdict.INCONCLUSIVE, REFERENCE_UNUSED.format(finding.detector)
    else:
        verdict, reason = Verdict.CLEAR, NOTHING_FOUND[finding.family, kind]
    code = Code.OK if verdict is Verdict.CLEAR else Code.NOT_JUDGED
    return Check(verdict, reason, finding.score, threshold, code=code)


def is_bystander(face: Face, main: Face) -> bool:
    return face.width < BYSTANDER_WIDTH * main.width


def combine_faces(judged: Sequence[tuple[Face, Check]]) -> Check:
    """A family's verdict over faces, the main face first."""
    if not judged:
        return NO_FACE
    main = judged[0][0]
    counted = [
        check
        for face, check in judged
        if check.verdict is not Verdict.INCONCLUSIVE or not is_bystander(face, main)
    ]
    verdict = worst(check.verdict for check in counted)
    return max((c for c in counted if c.verdict is verdict), key=lambda check: check.score or 0)


def combine_checks(checks: Iterable[Check]) -> tuple[Verdict, str]:
    """An input's verdict, with the reasons of the checks that decided it."""
    checks = list(checks)
    verdict = worst(check.verdict for check in checks)
    return verdict, "; ".join(dict.fromkeys(c.reason for c in checks if c.verdict is verdict))


def urgency(frame: Assessment) -> tuple[int, float]:
    """The page or frame with the highest urgency decides its file. One without a face is last."""
    if frame.verdict is Verdict.INCONCLUSIVE and not frame.faces:
        return -len(SEVERITY), 0.0
    margins = [
        check.score - check.threshold
        for check in frame.checks.values()
        if check.score is not None and check.threshold is not None
    ]
    return -SEVERITY.index(frame.verdict), max(margins, default=0.0)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The most severe of `verdicts`; inconclusive if no check ran."""
    present = set(verdicts)
    return next((verdict for verdict in SEVERITY if verdict in present), Verdict.INCONCLUSIVE)
