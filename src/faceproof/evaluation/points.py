"""The errors at chosen thresholds, for a whole set and for its groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from faceproof import metrics
from faceproof.datasets.labels import ATTACK, BONAFIDE
from faceproof.evaluation.criteria import Criterion
from faceproof.evaluation.results import GroupRates, OperatingPoint, Vulnerability
from faceproof.evaluation.trials import Trials
from faceproof.metrics.intervals import (
    Cohort,
    Interval,
    ResampledCurve,
    apcer_intervals,
    bpcer_intervals,
    including,
)
from faceproof.tables.categories import Indices

Rate = tuple[float, Interval]

UNMEASURED: tuple[float | None, Interval | None] = (None, None)


@dataclass(frozen=True)
class ThresholdChoice:
    """A threshold, oriented so that high means attack, and the trials it was chosen on, if any."""

    criterion: Criterion
    threshold: float
    source: Trials | None = None
    given: float | None = None  # as the user wrote it

    def rounded(self, trials: Trials) -> float | None:
        """In the file's units. Plain rounding could put many tied scores on the other side."""
        if self.source is None or not math.isfinite(self.threshold):
            return self.given
        scores = [c.scores for t in (trials, self.source) for c in t.cohorts]
        return metrics.round_threshold(self.threshold, *scores) * trials.rows.sign or 0.0

    @property
    def supported(self) -> bool:
        target = self.criterion.target
        if target is None or self.source is None:
            return True
        enough = metrics.supports(self.criterion.samples(self.source), target)
        return enough and math.isfinite(self.threshold)


def measure_points(trials: Trials, settings: Sequence[ThresholdChoice]) -> list[OperatingPoint]:
    thresholds = [setting.threshold for setting in settings]
    flagged = bpcer_rates(trials.bonafide, thresholds)
    pooled = apcer_rates(trials.hostile, thresholds)
    species = {
        name: pooled if cohort is trials.hostile else apcer_rates(cohort, thresholds)
        for name, cohort in trials.species.items()
    }
    exposed = _vulnerabilities(trials, trials.labelled(ATTACK), thresholds, flagged, trials.attacks)
    points = []
    for index, setting in enumerate(settings):
        missed = {name: rates[index] for name, rates in species.items()}
        worst = max(missed, key=lambda name: missed[name][0])
        bpcer, apcer = flagged[index][0], missed[worst][0]
        lows, highs = zip(*(interval for _, interval in missed.values()), strict=True)
        source, is_reached = setting.source, math.isfinite(setting.threshold)
        points.append(
            OperatingPoint(
                rule=setting.criterion.rule,
                target=setting.criterion.target,
                dev_file=str(source.rows.file) if source and source is not trials else None,
                threshold=setting.threshold * trials.rows.sign if is_reached else None,
                rounded_threshold=setting.rounded(trials),
                supported=setting.supported,
                apcer=apcer,
                apcer_ci=(max(lows), max(highs)),
                worst_species=worst,
                apcer_by_species={name: rate for name, (rate, _) in missed.items()},
                apcer_ci_by_species={name: interval for name, (_, interval) in missed.items()},
                apcer_pooled=pooled[index][0],
                apcer_pooled_ci=pooled[index][1],
                bpcer=bpcer,
                bpcer_ci=flagged[index][1],
                acer=(apcer + bpcer) / 2,
                hter=(pooled[index][0] + bpcer) / 2,
                vulnerability=exposed[index],
            )
        )
    return _with_threshold_uncertainty(trials, settings, points)


def measure_groups(trials: Trials, column: str, threshold: float) -> dict[str, GroupRates]:
    groups = {}
    for name, rows in trials.groups(column).items():
        bonafide = trials.cohort(trials.labelled(BONAFIDE, rows))
        hostile = trials.cohort(trials.labelled(trials.hostile_label, rows))
        flagged = bpcer_rates(bonafide, [threshold]) if bonafide else []
        bpcer = flagged[0] if flagged else UNMEASURED
        apcer = apcer_rates(hostile, [threshold])[0] if hostile else UNMEASURED
        attacks = trials.labelled(ATTACK, rows)
        groups[name] = GroupRates(
            bonafide.scores.size if bonafide else 0,
            hostile.scores.size if hostile else 0,
            trials.non_responses(rows),
            *bpcer,
            *apcer,
            _vulnerabilities(trials, attacks, [threshold], flagged, {})[0],
        )
    return groups


def apcer_rates(attack: Cohort, thresholds: Sequence[float]) -> list[Rate]:
    rates = [metrics.apcer(attack.scores, threshold) for threshold in thresholds]
    return _paired(rates, apcer_intervals(attack, thresholds))


def bpcer_rates(bonafide: Cohort, thresholds: Sequence[float]) -> list[Rate]:
    rates = [metrics.bpcer(bonafide.scores, threshold) for threshold in thresholds]
    return _paired(rates, bpcer_intervals(bonafide, thresholds))


def _paired(rates: Sequence[float], intervals: Sequence[Interval]) -> list[Rate]:
    return [(rate, including(ends, rate)) for rate, ends in zip(rates, intervals, strict=True)]


def _vulnerabilities(
    trials: Trials,
    attack_rows: Indices,
    thresholds: Sequence[float],
    rejected: Sequence[Rate],
    species: Mapping[str, Cohort],
) -> Sequence[Vulnerability | None]:
    attacks = trials.cohort(attack_rows) if trials.is_comparison else None
    if not attacks:
        return [None] * len(thresholds)
    # A group without genuine pairs takes the rejection rate of the whole set.
    rejected = rejected or bpcer_rates(trials.bonafide, thresholds)
    return [
        Vulnerability(
            rate,
            interval,
            {name: metrics.apcer(cohort.scores, threshold) for name, cohort in species.items()},
            rate + fnmr,
        )
        for threshold, (rate, interval), (fnmr, _) in zip(
            thresholds, apcer_rates(attacks, thresholds), rejected, strict=True
        )
    ]


def _with_threshold_uncertainty(
    trials: Trials, settings: Sequence[ThresholdChoice], points: list[OperatingPoint]
) -> list[OperatingPoint]:
    """Where these very scores set a threshold, the other rate also varies with that choice."""
    anchors = [s.threshold for s in settings if s.criterion.target is not None]
    if not any(setting.source is trials for setting in settings):
        return points
    worst = ResampledCurve(trials.bonafide, list(trials.species.values()), anchors)
    for index, (setting, point) in enumerate(zip(settings, points, strict=True)):
        if point.target is None or setting.source is not trials:
            continue
        curve = worst
        if point.rule == "pooled-apcer":
            curve = ResampledCurve(trials.bonafide, [trials.hostile], [setting.threshold])
        if point.rule == "bpcer":
            interval = including(curve.apcer_at_bpcer(point.target), point.apcer)
            points[index] = replace(point, apcer_ci=interval)
        else:
            interval = including(curve.bpcer_at_apcer(point.target), point.bpcer)
            points[index] = replace(point, bpcer_ci=interval)
    return points
