"""The only place where thresholds are applied. Trouble never yields `clear`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Protocol

from faceproof.decision.kinds import RULES, Gate
from faceproof.types import (
    Assessment,
    Check,
    Code,
    Face,
    Family,
    Finding,
    Kind,
    Match,
    Mode,
    QualityMeasure,
    Verdict,
)

# The first of these that is present wins.
SEVERITY = (Verdict.ATTACK, Verdict.ERROR, Verdict.INCONCLUSIVE, Verdict.CLEAR)
# A face under this share of the main face's width may be a bystander's.
BYSTANDER_WIDTH = 0.5

NO_FACE = Check(
    Verdict.INCONCLUSIVE, "no face found; retake with the whole face in view", code=Code.NO_FACE
)
MORPH_NOT_APPLICABLE = Check(
    Verdict.NOT_APPLICABLE, "morphs are looked for in document photos", code=Code.NOT_APPLICABLE
)
NEEDS_DEPTH = "colour alone cannot show that a face is live; retake with registered depth"
IDENTITY_ONLY = "the reference shows the same person, but was not used to look for a morph"
UNCERTAIN = {
    Family.MORPH: "the photo could be a morph, but that is not sure; have it examined or retaken",
    Family.PRESENTATION: (
        "the picture does not tell a live face from a print or a screen; retake in even light, "
        "with the head and shoulders in view"
    ),
}
ATTACK_CODES = {Family.MORPH: Code.MORPH, Family.PRESENTATION: Code.PRESENTATION_ATTACK}


class Outcome(Protocol):
    @property
    def verdict(self) -> Verdict: ...
    @property
    def code(self) -> Code: ...
    @property
    def reason(self) -> str: ...


def gated(finding: Finding, quality: Iterable[QualityMeasure], gate: Gate) -> Finding:
    """`finding`, with the limits of `gate` if its face failed a measure of `quality`."""
    fault = next((measure for measure in quality if not measure.passed), None)
    if fault is None or gate is Gate.NONE:
        return finding
    return replace(
        finding,
        status=finding.status if finding.score is not None else fault.retake,
        limitation=fault.retake,
        limitation_code=fault.code,
        can_flag=finding.can_flag and gate is Gate.CLEARED,
        supporting=tuple(gated(other, [fault], gate) for other in finding.supporting),
    )


def judge(
    finding: Finding,
    thresholds: Mapping[Mode, float],
    kind: Kind,
    *,
    clear_below: Mapping[Mode, float] = MappingProxyType({}),
    match: Match | None = None,
) -> Check:
    """One face's verdict from one detector. A score at or over the threshold is an attack.

    `match` is the face's with the reference, for a morph detector that did not look at that.
    """
    own = _judge_score(finding, thresholds, kind, clear_below, match)
    others = (judge(f, thresholds, kind, clear_below=clear_below) for f in finding.supporting)
    return next((check for check in (own, *others) if check.verdict is Verdict.ATTACK), own)


def _judge_score(
    finding: Finding,
    thresholds: Mapping[Mode, float],
    kind: Kind,
    clear_below: Mapping[Mode, float],
    match: Match | None,
) -> Check:
    rule, name = RULES[kind, finding.family], finding.detector
    score, threshold = finding.score, thresholds.get(finding.mode)
    lower = clear_below.get(finding.mode)
    if lower is not None and threshold is not None:
        lower = min(lower, threshold)

    def outcome(code: Code, reason: str, verdict: Verdict = Verdict.INCONCLUSIVE) -> Check:
        return Check(verdict, reason, score, threshold, lower, name, finding.model, code=code)

    if score is None:
        return outcome(finding.code, finding.status)
    if threshold is not None and score >= threshold and finding.can_flag:
        code = finding.attack_code or ATTACK_CODES[finding.family]
        return outcome(code, finding.suspicion or f"{name} flagged a face", Verdict.ATTACK)
    if finding.code is not Code.OK:
        return outcome(finding.code, finding.limitation or "the score is unreliable")
    if threshold is None:
        reason = f"{name} has no threshold for {finding.mode} scores; calibrate one"
        return outcome(Code.NO_THRESHOLD, reason)
    if rule.needs_depth and finding.mode is not Mode.DEPTH:
        return outcome(Code.NEEDS_DEPTH, NEEDS_DEPTH)
    if match and match.verdict is not Verdict.CLEAR:
        return outcome(match.code, match.reason)
    if lower is not None and score >= lower:
        return outcome(Code.UNCERTAIN, UNCERTAIN[finding.family])
    # What another detector looks for is not known here.
    found = rule.found_nothing if name == rule.detector else f"{name} found no sign of an attack"
    caveat = IDENTITY_ONLY if match else rule.caveat
    return outcome(Code.OK, "; ".join(filter(None, [found, caveat])), Verdict.CLEAR)


def is_bystander(face: Face, main: Face, check: Check, family: Family) -> bool:
    """A small face beside the main one. If it is large enough to be a morph, it is not."""
    excusable = family is not Family.MORPH or check.code is Code.FACE_TOO_SMALL
    return excusable and face.width < BYSTANDER_WIDTH * main.width


def combine_faces(checks: Sequence[Check], excused: Sequence[bool]) -> Check:
    """A family's verdict over faces. An `excused` one can flag the input but not hold it up."""
    counted = [
        check
        for check, is_excused in zip(checks, excused, strict=True)
        if check.verdict is not Verdict.INCONCLUSIVE or not is_excused
    ]
    if not counted:
        return NO_FACE
    verdict = worst(check.verdict for check in counted)
    return max((c for c in counted if c.verdict is verdict), key=lambda check: check.score or 0)


def combine(outcomes: Iterable[Outcome]) -> tuple[Verdict, Code, str]:
    """The worst verdict, with the first code and all the reasons of the parts that gave it."""
    outcomes = list(outcomes)
    verdict = worst(outcome.verdict for outcome in outcomes)
    deciding = [outcome for outcome in outcomes if outcome.verdict is verdict]
    return verdict, deciding[0].code, "; ".join(dict.fromkeys(o.reason for o in deciding))


def urgency(frame: Assessment) -> tuple[int, float]:
    """The page with the highest urgency decides its file. One without a face is last."""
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
