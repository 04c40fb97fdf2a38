"""The figures of `audit matching`, and their sentences, tables and plots."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from faceproof.audit.systems.bonafide import BonaFideScores
from faceproof.audit.systems.outcome import failure_tables
from faceproof.audit.systems.thresholds import ScoreKind, ScoreUnits, match_rule
from faceproof.metrics import error_curve
from faceproof.report import (
    CURVE_POINTS,
    Block,
    Cell,
    Table,
    det_plot,
    distribution_plot,
    percent,
    plain_percent,
)
from faceproof.types import Floats

KNOWN, UNKNOWN = "known", "unknown"
REFERENCE_WORDS = {KNOWN: "the printed photo itself", UNKNOWN: "other photos of the target"}
ATTACK_COLUMNS = ["Matcher", "Threshold", "Species", "Reference"]
IAPMR_COLUMNS = ["Attempted", "Completed", "IAPMR"]
PLOTTED_SCORES = 200_000


@dataclass(frozen=True)
class AttackRates:
    """IAPMR is of the completed comparisons; acceptance is of all that were attempted."""

    species: str
    reference: str
    attempted: int
    completed: int
    iapmr: float | None
    iapmr_interval: tuple[float, float] | None
    acceptance: float
    acceptance_with_check: float | None


@dataclass(frozen=True)
class MatcherGroup:
    """The pairs whose two pictures are both in one group, and the group's attacks."""

    mated: int
    fnmr: float | None
    fnmr_interval: tuple[float, float] | None
    non_mated: int
    fmr: float | None
    attacks: list[AttackRates]


@dataclass(frozen=True)
class MatcherPoint:
    """Where `note` says that the pairs are too few, there is no threshold and no rate.

    `threshold` is in the matcher's own units. It was given where `target_fmr` is None.
    """

    target_fmr: float | None
    note: str | None = None
    threshold: float | None = None
    fmr: float | None = None
    fnmr: float | None = None
    false_rejection: float | None = None
    false_rejection_with_check: float | None = None
    attacks: list[AttackRates] = field(default_factory=list)
    by: dict[str, dict[str, MatcherGroup]] = field(default_factory=dict)


@dataclass(frozen=True)
class MatcherResult:
    matcher: str
    scores_are: ScoreKind
    pictures: dict[str, int]
    failures_to_acquire: dict[str, int]
    failures: dict[str, int]
    mated: int
    non_mated: int
    eer: float | None
    points: list[MatcherPoint]


@dataclass(frozen=True)
class MatchingFigures:
    """`check_verdicts` counts the verdicts of our check for each label, if it ran."""

    results: list[MatcherResult]
    check_verdicts: dict[str, dict[str, int]] | None
    notes: list[str]


Points = list[tuple[MatcherResult, MatcherPoint]]


def matching_findings(figures: MatchingFigures) -> list[str]:
    """For each matcher, what happens at its given threshold, or else at the strictest one."""
    return [sentences for result in figures.results for sentences in _findings(result)]


def matching_warnings(figures: MatchingFigures) -> list[str]:
    warnings = []
    for result in figures.results:
        warnings += [f"{result.matcher}: {point.note}." for point in result.points if point.note]
        if failed := sum(result.failures.values()):
            warnings.append(f"{result.matcher}: pictures or comparisons that failed: {failed:,}.")
    return warnings


def matching_tables(figures: MatchingFigures) -> list[Block]:
    results = figures.results
    points = [(result, point) for result in results for point in result.points]
    tables = [_iapmr_table(points)]
    if figures.check_verdicts:
        tables.append(_check_table(points, figures.check_verdicts))
    tables += [_thresholds_table(points), _comparisons_table(results)]
    for column in dict.fromkeys(column for _, point in points for column in point.by):
        tables += _group_tables(points, column)
    failures = failure_tables({result.matcher: result.failures for result in results})
    return [*(table for table in tables if table.rows), *failures]


def matching_plots(
    result: MatcherResult,
    units: ScoreUnits,
    bonafide: BonaFideScores,
    attacks: Mapping[tuple[str, str], Floats],
) -> list[Block]:
    """Attacks are drawn as mated comparisons, as in the T-shirt paper."""
    groups = {"bona fide mated": bonafide.mated} | {", ".join(k): s for k, s in attacks.items()}
    groups = {name: scores[~np.isnan(scores)] for name, scores in groups.items()}
    groups = {name: scores for name, scores in groups.items() if scores.size}
    impostors = bonafide.impostors
    if not groups or not impostors.size:
        return [f"{result.matcher}: there are too few comparisons to plot."]
    # The scores are sorted, so every n-th one keeps the histogram's shape.
    thinned = -impostors[:: 1 + impostors.size // PLOTTED_SCORES]
    own = {name: units.convert(s) for name, s in {"non-mated": thinned, **groups}.items()}
    curves = {name: error_curve(-s, impostors, CURVE_POINTS) for name, s in groups.items()}
    point = _headline(result)
    threshold = point.threshold if point else None
    note = "For an attack, FNMR is the share that fails, so there higher is safer." * bool(attacks)
    return [
        distribution_plot(f"Scores: {result.matcher}", own, threshold, units.kind.capitalize()),
        det_plot(f"DET: {result.matcher}", curves, ("FMR", "FNMR"), note),
    ]


def _headline(result: MatcherResult) -> MatcherPoint | None:
    return next((point for point in result.points if point.threshold is not None), None)


def _findings(result: MatcherResult) -> list[str]:
    name, point = result.matcher, _headline(result)
    if point is None:
        return [
            f"No threshold could be set for {name}, so no attack rate was measured. Its equal "
            f"error rate on bona fide pictures is {plain_percent(result.eer or 0)}."
        ]
    origin = "the given threshold" if point.target_fmr is None else "the threshold that was set"
    errors = [
        f"{verb} {plain_percent(rate)} of pairs of {whom}"
        for verb, rate, whom in (
            ("accepted", point.fmr, "different people"),
            ("rejected", point.fnmr, "one person's photos"),
        )
        if rate is not None
    ]
    text = f"At {origin}, a {match_rule(result.scores_are, point.threshold)}, {name} "
    text += f"{' and '.join(errors) or 'had no bona fide pair to compare'}."
    if not point.attacks:
        return [f"{text} No attack was tested."]
    worst = max(point.attacks, key=lambda rates: (rates.iapmr or 0, rates.completed))
    several = len({rates.species for rates in point.attacks}) > 1
    attacks = f"Attacks of the most successful kind, {worst.species}," if several else "Attacks"
    findings = [
        f"{attacks} matched their target on {name} in "
        f"{plain_percent(worst.iapmr or 0, worst.iapmr_interval)} "
        f"of {worst.completed:,} comparisons with {REFERENCE_WORDS[worst.reference]}. {text}"
    ]
    if worst.acceptance_with_check is not None:
        most = max(rates.acceptance_with_check or 0 for rates in point.attacks)
        checked = f"With faceproof's check in front of {name}, " + (
            f"the most successful kind of attack was accepted in {plain_percent(most)} of cases."
            if most
            else "none of these attacks was accepted."
        )
        if point.false_rejection is not None and point.false_rejection_with_check is not None:
            checked += (
                f" Bona fide captures were rejected in {plain_percent(point.false_rejection)} of "
                f"cases without it, and {plain_percent(point.false_rejection_with_check)} with it."
            )
        findings.append(checked)
    return findings


def _comparisons_table(results: list[MatcherResult]) -> Table:
    rows: list[list[Cell]] = [
        [
            result.matcher,
            *(f"{result.failures_to_acquire[k]} of {n}" for k, n in result.pictures.items()),
            result.mated,
            result.non_mated,
            percent(result.eer),
        ]
        for result in results
    ]
    failed = ["Bona fide not acquired", "Attacks not acquired"]
    return Table("Comparisons", ["Matcher", *failed, "Mated", "Non-mated", "EER"], rows)


def _point_keys(result: MatcherResult, point: MatcherPoint) -> list[Cell]:
    target = point.target_fmr
    return [result.matcher, "given" if target is None else f"for FMR {100 * target:g}%"]


def _thresholds_table(points: Points) -> Table:
    rows: list[list[Cell]] = [
        [*_point_keys(r, p), match_rule(r.scores_are, p.threshold), percent(p.fmr), percent(p.fnmr)]
        for r, p in points
    ]
    return Table("Thresholds", ["Matcher", "Threshold", "A match is a", "FMR", "FNMR"], rows)


def _attack_rows(points: Points) -> list[tuple[list[Cell], MatcherPoint, AttackRates]]:
    return [
        ([*_point_keys(result, point), rates.species, rates.reference], point, rates)
        for result, point in points
        for rates in point.attacks
    ]


def _iapmr_cells(rates: AttackRates) -> list[Cell]:
    return [rates.attempted, rates.completed, percent(rates.iapmr, rates.iapmr_interval)]


def _iapmr_table(points: Points) -> Table:
    rows = [[*key, *_iapmr_cells(rates)] for key, _, rates in _attack_rows(points)]
    note = (
        "A known reference is the printed photo itself; an unknown one is another photo of that "
        "person. The 95% intervals resample the targets."
    )
    return Table("Attacks that match", [*ATTACK_COLUMNS, *IAPMR_COLUMNS], rows, note, key_columns=4)


def _group_tables(points: Points, column: str) -> list[Table]:
    groups = [
        ([name, *_point_keys(result, point)], group)
        for result, point in points
        for name, group in point.by.get(column, {}).items()
    ]
    honest: list[list[Cell]] = [
        [*key, g.mated, percent(g.fnmr, g.fnmr_interval), g.non_mated, percent(g.fmr)]
        for key, g in groups
        if g.mated or g.non_mated
    ]
    attacks: list[list[Cell]] = [
        [*key, rates.species, rates.reference, *_iapmr_cells(rates)]
        for key, group in groups
        for rates in group.attacks
    ]
    header = [column, "Matcher", "Threshold", "Mated", "FNMR", "Non-mated", "FMR"]
    note = "Pairs whose two pictures are both in the group. All groups share the threshold."
    return [
        Table(
            f"Attacks by {column}",
            [column, *ATTACK_COLUMNS, *IAPMR_COLUMNS],
            attacks,
            key_columns=5,
        ),
        Table(f"Bona fide pairs by {column}", header, honest, note, key_columns=3),
    ]


def _check_table(points: Points, verdicts: dict[str, dict[str, int]]) -> Table:
    rows: list[list[Cell]] = [
        [
            *key,
            *map(percent, (rates.acceptance, rates.acceptance_with_check)),
            *map(percent, (point.false_rejection, point.false_rejection_with_check)),
        ]
        for key, point, rates in _attack_rows(points)
    ]
    header = [
        f"{what}{how}"
        for what in ("Attacks accepted", "Bona fide rejected")
        for how in ("", " with the check")
    ]
    counts = "; ".join(
        f"{label} rows: " + ", ".join(f"{count} {verdict}" for verdict, count in counted.items())
        for label, counted in verdicts.items()
        if counted
    )
    note = f"Failures count as rejections, and only clear passes the check. Verdicts on {counts}."
    return Table(
        "With faceproof's check in front of the matcher",
        [*ATTACK_COLUMNS, *header],
        rows,
        note,
        key_columns=4,
    )
