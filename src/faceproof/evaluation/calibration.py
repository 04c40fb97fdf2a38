"""`faceproof.calibrate`: thresholds from the user's own scores."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from faceproof import metrics
from faceproof.arguments import File
from faceproof.datasets.labels import ATTACK, BONAFIDE
from faceproof.datasets.score_formats import HighIs
from faceproof.datasets.scores import Reading, ScoreSet, read_scores
from faceproof.decision.profile import PROFILE_OUTPUT, Measured, Profile, ProfileThreshold
from faceproof.detectors.records import DETECTORS, UNBOUNDED, usable_thresholds
from faceproof.errors import InputError
from faceproof.evaluation.criteria import Criterion, parse_rate
from faceproof.evaluation.measuring import is_unjudged, polarity_warning
from faceproof.evaluation.points import apcer_rates, bpcer_rates
from faceproof.evaluation.trials import Trials
from faceproof.tables.read import TableSource
from faceproof.types import Mode

DEFAULT_BPCER = 0.01
# These leave a band between `clear` and `attack`, and each target moves only its own side of it.
TWO_THRESHOLD_DETECTORS = ("selfie",)
NEEDED_LABELS = {"bpcer": BONAFIDE, "apcer": ATTACK}

log = logging.getLogger(__name__)


def calibrate(
    scores: TableSource,
    output: File | None = None,
    *,
    bpcer: float | str | None = None,
    apcer: float | str | None = None,
    where: Mapping[str, str] | None = None,
) -> Profile:
    """Set a threshold for each detector and mode, on the rows that `check` would judge.

    Args:
        scores: A file that `score` wrote, or the same as a pandas, Polars or Arrow table.
        output: The profile to write. An existing one keeps the thresholds that are not set now.
        bpcer: The share of bona fide samples to flag at most, such as `0.05` or `"5%"`. It is 1%
            if neither rate is given.
        apcer: The share of the worst species' attacks to clear at most. With both rates, the
            scores between their two thresholds are inconclusive.
        where: Use only the rows with these values, such as `{"detector": "morph"}`.

    Raises:
        InputError: The scores can set no threshold, or `output` is some other file.

    Example:
        >>> profile = faceproof.calibrate("scores.csv", "profile.toml", bpcer="5%")
        >>> print(faceproof.check("photo.jpg", profile=profile).verdict)
    """
    path = None if output is None else PROFILE_OUTPUT.require(Path(output))
    targets = {
        rule: parse_rate(rate)
        for rule, rate in (("bpcer", bpcer), ("apcer", apcer))
        if rate is not None
    } or {"bpcer": DEFAULT_BPCER}
    entries, skipped = [], []
    for rows in read_scores(scores, Reading(where=where or {})):
        if not (judged := _judged(rows)):
            skipped.append(f"{rows.name}: `check` would judge no row")
            continue
        for mode, part in _by_mode(judged):
            lacking = [rule for rule in targets if not part.has_label(NEEDED_LABELS[rule]).any()]
            if lacking:
                skipped.append(
                    f"{rows.name}: no {NEEDED_LABELS[lacking[0]]} row has a {mode} score, so none "
                    f"can set {lacking[0].upper()}"
                )
            else:
                entries.append(_entry(Trials(part, non_responses_as_errors=False), mode, targets))
    if not entries:
        raise InputError(f"{skipped[0]}; --where picks other rows")
    for cause in skipped:
        log.warning("%s, and its threshold stays as it is", cause)
    if path is None:
        return Profile(thresholds=entries)
    earlier = Profile.read(path).thresholds if path.exists() and path.stat().st_size else []
    profile = Profile(thresholds=_merged(earlier, entries))
    profile.write(path)
    return profile


def _judged(rows: ScoreSet) -> ScoreSet | None:
    """The rows that `check` would clear or flag, if there are any."""
    for column in ("detector", "model", "mode"):
        if rows.column(column).present() == [""] or rows.high_is is not HighIs.ATTACK:
            raise InputError(
                f"{rows.file} has nothing in the column {column!r}. A profile is tied to the model "
                f"that made the scores, so use a file from `faceproof score`; for other scores, "
                f"`faceproof eval --at` gives a threshold"
            )
    codes = rows.column("code")
    if "code" not in rows.columns:
        log.warning(
            "%s has no column 'code', so photos too small or poor to judge are counted too; "
            "score them again to leave those out", rows.name,
        )  # fmt: skip
    unjudged = np.isnan(rows.scores) | is_unjudged(rows)
    if unjudged.any():
        causes = Counter(codes[row] or "no score" for row in np.flatnonzero(unjudged).tolist())
        counts = ", ".join(f"{count} {cause}" for cause, count in causes.most_common())
        log.warning("%s: rows left out, as `check` would not judge them: %s", rows.name, counts)
    return None if unjudged.all() else rows.take(np.flatnonzero(~unjudged))


def _by_mode(rows: ScoreSet) -> Iterator[tuple[Mode, ScoreSet]]:
    for mode, part in rows.split("mode").items():
        if mode.casefold() not in list(Mode):
            raise InputError(
                f"{rows.file}, line {part.lines[0]}: the mode must be one of "
                f"{', '.join(Mode)}, got {mode!r}"
            )
        yield Mode(mode.casefold()), part


def _entry(trials: Trials, mode: Mode, targets: Mapping[str, float]) -> ProfileThreshold:
    rows = trials.rows
    if warning := polarity_warning(rows):
        log.warning("%s: %s Check the labels.", rows.name, warning.partition(" High")[0])
    found = {rule: _threshold(trials, mode, rule, target) for rule, target in targets.items()}
    threshold, clear_below = (found[rule][0] if rule in found else None for rule in NEEDED_LABELS)
    if threshold is None and rows.detector not in TWO_THRESHOLD_DETECTORS:
        threshold, clear_below = clear_below, None
    limits = [limit for limit in (threshold, clear_below) if limit is not None]
    flagged = missed = None
    if threshold is not None and rows.has_label(BONAFIDE).any():
        [(rate, interval)] = bpcer_rates(trials.bonafide, [threshold])
        flagged = Measured(rate=rate, interval=interval, samples=trials.bonafide.scores.size)
    # With its default `clear_below`, such a detector clears fewer attacks than pass `threshold`.
    knows_what_clears = clear_below is not None or rows.detector not in TWO_THRESHOLD_DETECTORS
    if knows_what_clears and rows.has_label(ATTACK).any():
        rate, interval, size = max(
            (*apcer_rates(c, [min(limits)])[0], c.scores.size) for c in trials.species.values()
        )
        missed = Measured(rate=rate, interval=interval, samples=size)
    return ProfileThreshold(
        detector=rows.detector,
        model=rows.model,
        mode=mode,
        threshold=threshold,
        clear_below=clear_below,
        target=" ".join(f"{rule}={100 * target:g}%" for rule, target in targets.items()),
        supported=all(supported for _, supported in found.values()),
        bpcer=flagged,
        apcer=missed,
    )


def _threshold(trials: Trials, mode: Mode, rule: str, target: float) -> tuple[float, bool]:
    """One that `check` would use, and whether the scores show that it holds the target."""
    rows, criterion = trials.rows, Criterion("bpcer" if rule == "bpcer" else "apcer", target)
    wanted = f"{rule.upper()} {100 * target:g}%"
    threshold, samples = criterion.threshold(trials), criterion.samples(trials)
    low, high = DETECTORS[rows.detector].score_range if rows.detector in DETECTORS else UNBOUNDED
    if not low <= threshold <= high:
        raise InputError(
            f"{rows.name}: {wanted} needs a {mode} threshold of {threshold}, but scores run from "
            f"{low:g} to {high:g}; check the scores and labels, or allow a higher rate"
        )
    supported = metrics.supports(samples, target)
    if threshold < usable_thresholds(rows.detector, mode)[0]:
        default = _default_threshold(rows.detector, mode)
        log.warning(
            "%s: %s would need a %s threshold of %.3g, where scores tell only how a photo is "
            "framed. The default, %g, is kept.", rows.name, wanted, mode, threshold, default,
        )  # fmt: skip
        # A higher threshold flags fewer bona fide samples, but misses more attacks.
        return default, supported and rule == "bpcer"
    if not supported:
        log.warning(
            "%s: %d samples cannot support %s; expect about %.2g%% on new data",
            rows.name, samples, wanted, 100 * (math.floor(samples * target) + 1) / (samples + 1),
        )  # fmt: skip
    return threshold, supported


def _default_threshold(detector: str, mode: Mode) -> float:
    # Imported here, so that `eval` and most calibrations load no model runtime.
    from faceproof.detectors.registry import load_detector

    return load_detector(detector).thresholds[mode]


def _merged(
    earlier: Sequence[ProfileThreshold], entries: Sequence[ProfileThreshold]
) -> list[ProfileThreshold]:
    merged = {(old.detector, old.model, old.mode): old for old in earlier}
    for new in entries:
        key = new.detector, new.model, new.mode
        merged[key] = _with_other_side(new, merged[key]) if key in merged else new
    models = {new.detector: new.model for new in entries}
    for detector, model, mode in merged:
        if (detector, models.get(detector, model), mode) not in merged:
            log.warning(
                "The profile's %s threshold for %s was set on another model, %s: calibrate that "
                "mode again too", mode, detector, model,
            )  # fmt: skip
    return list(merged.values())


def _with_other_side(new: ProfileThreshold, old: ProfileThreshold) -> ProfileThreshold:
    """Where `new` sets one of two thresholds, the other stays, with the record of its target."""
    for name, rule in (("threshold", "bpcer"), ("clear_below", "apcer")):
        is_set_anew = getattr(new, name) is not None or rule in (new.target or "")
        if not is_set_anew and getattr(old, name) is not None:
            kept = [target for target in (old.target or "").split() if target.startswith(rule)]
            return new.model_copy(
                update={
                    name: getattr(old, name),
                    rule: getattr(old, rule),
                    "target": " ".join(dict.fromkeys([new.target or "", *kept])),
                    "supported": new.supported and old.supported is not False,
                }
            )
    return new
