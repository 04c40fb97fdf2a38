"""`faceproof.calibrate`: thresholds from the user's own scores."""

import logging
import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from faceproof import metrics
from faceproof.arguments import File
from faceproof.datasets.labels import ATTACK, BONAFIDE
from faceproof.datasets.score_formats import HighIs
from faceproof.datasets.scores import Reading, ScoreSet, read_scores
from faceproof.decision.profile import Measured, Profile, ProfileThreshold
from faceproof.errors import InputError
from faceproof.evaluation.criteria import Criterion, parse_rate
from faceproof.evaluation.measuring import polarity_warning
from faceproof.evaluation.points import apcer_rates, bpcer_rates
from faceproof.evaluation.trials import Trials
from faceproof.files import require_writable
from faceproof.types import Mode

DEFAULT_BPCER = 0.01

log = logging.getLogger(__name__)


def calibrate(
    scores: File,
    output: File | None = None,
    *,
    bpcer: float | str | None = None,
    apcer: float | str | None = None,
    where: Mapping[str, str] | None = None,
) -> Profile:
    """Set a threshold for each detector and mode in a file that `score` wrote.

    It holds `bpcer` (1% by default), or `apcer` for the worst species. Samples without a score
    are left out, as `check` never clears them.
    """
    if bpcer is not None and apcer is not None:
        raise InputError("one threshold holds one target: give --bpcer or --apcer, not both")
    if output is not None:
        require_writable(Path(output))
        if Path(output).resolve() == Path(scores).resolve():
            raise InputError(f"{output} is the score file: choose another name")
    rate = apcer if apcer is not None else DEFAULT_BPCER if bpcer is None else bpcer
    target = parse_rate(rate)
    criterion = Criterion("bpcer" if apcer is None else "apcer", target)
    profile = Profile(
        thresholds=[
            _threshold(Trials(part, non_responses_as_errors=False), mode, criterion, target)
            for rows in read_scores(Path(scores), Reading(where=where or {}))
            for mode, part in _by_mode(rows)
        ]
    )
    if output is not None:
        profile.write(Path(output))
    return profile


def _by_mode(rows: ScoreSet) -> Iterator[tuple[Mode, ScoreSet]]:
    for column in ("detector", "model", "mode"):
        if rows.column(column).present() == [""] or rows.high_is is not HighIs.ATTACK:
            raise InputError(
                f"{rows.file} has nothing in the column {column!r}. A profile is tied to the model "
                f"that made the scores, so use a file from `faceproof score`; for other scores, "
                f"`faceproof eval --at` gives a threshold"
            )
    scored = np.flatnonzero(~np.isnan(rows.scores))
    if not scored.size:
        raise InputError(f"{rows.name}: no row has a score; --where detector=NAME picks another")
    if unscored := rows.scores.size - scored.size:
        log.warning("%s: rows left out for want of a score: %d", rows.name, unscored)
    for mode, part in rows.take(scored).split("mode").items():
        if mode.casefold() not in list(Mode):
            raise InputError(
                f"{rows.file}, line {part.lines[0]}: the mode must be one of "
                f"{', '.join(Mode)}, got {mode!r}"
            )
        yield Mode(mode.casefold()), part


def _threshold(trials: Trials, mode: Mode, criterion: Criterion, target: float) -> ProfileThreshold:
    rows = trials.rows
    needed = BONAFIDE if criterion.rule == "bpcer" else ATTACK
    if not rows.has_label(needed).any():
        raise InputError(
            f"{rows.name}: no {needed} row has a {mode} score, so none can set "
            f"{criterion.rule.upper()}; --where picks other rows"
        )
    threshold, samples = criterion.threshold(trials), criterion.samples(trials)
    supported = metrics.supports(samples, target)
    if not supported:
        log.warning(
            "%s: %d samples cannot support %s %g%%; expect about %.2g%% on new data",
            rows.name, samples, criterion.rule.upper(), 100 * target,
            100 * (math.floor(samples * target) + 1) / (samples + 1),
        )  # fmt: skip
    if warning := polarity_warning(rows):
        log.warning("%s: %s Check the labels.", rows.name, warning.partition(" High")[0])
    flagged = missed = None
    if rows.has_label(BONAFIDE).any():
        [(rate, interval)] = bpcer_rates(trials.bonafide, [threshold])
        flagged = Measured(rate=rate, interval=interval, samples=trials.bonafide.scores.size)
    if rows.has_label(ATTACK).any():
        species = [
            (*apcer_rates(c, [threshold])[0], c.scores.size) for c in trials.species.values()
        ]
        rate, interval, size = max(species)
        missed = Measured(rate=rate, interval=interval, samples=size)
    return ProfileThreshold(
        detector=rows.detector,
        model=rows.model,
        mode=mode,
        threshold=threshold,
        target=f"{criterion.rule}={100 * target:g}%",
        supported=supported,
        bpcer=flagged,
        apcer=missed,
    )
