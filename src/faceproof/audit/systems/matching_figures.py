"""The figures of `audit matching`, and their tables and plots."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from faceproof.audit.systems.bonafide import BonaFideScores
from faceproof.audit.systems.outcome import Block, failure_tables, percent
from faceproof.metrics import error_curve
from faceproof.report import CURVE_POINTS, Cell, Percent, Table, det_plot, distribution_plot
from faceproof.types import Floats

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
class MatcherPoint:
    """Where `note` says that the pairs are too few, there is no threshold and no rate."""

    target_fmr: float
    note: str | None = None
    threshold: float | None = None
    fmr: float | None = None
    fnmr: float | None = None
    false_rejection: float | None = None
    false_rejection_with_check: float | None = None
    attacks: list[AttackRates] = field(default_factory=list)


@dataclass(frozen=True)
class MatcherResult:
    matcher: str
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


def matching_tables(figures: MatchingFigures) -> list[Block]:
    results = figures.results
    points = [(result.matcher, point) for result in results for point in result.points]
    notes = [f"{matcher}: {point.note}." for matcher, point in points if point.note]
    tables = [_comparisons_table(results), _thresholds_table(points), _iapmr_table(points)]
    if figures.check_verdicts:
        tables.append(_check_table(points, figures.check_verdicts))
    failures = failure_tables({result.matcher: result.failures for result in results})
    return [*figures.notes, *notes, *(table for table in tables if table.rows), *failures]


def matching_plots(
    matcher: str, bonafide: BonaFideScores, attacks: Mapping[tuple[str, str], Floats]
) -> list[Block]:
    """Attacks are drawn as mated comparisons, as in the T-shirt paper."""
    groups = {"bona fide mated": bonafide.mated} | {", ".join(k): s for k, s in attacks.items()}
    groups = {name: scores[~np.isnan(scores)] for name, scores in groups.items()}
    groups = {name: scores for name, scores in groups.items() if scores.size}
    impostors = bonafide.impostors
    if not groups or not impostors.size:
        return [f"{matcher}: there are too few comparisons to plot."]
    # The scores are sorted, so every n-th one keeps the histogram's shape.
    thinned = -impostors[:: 1 + impostors.size // PLOTTED_SCORES]
    curves = {name: error_curve(-s, impostors, CURVE_POINTS) for name, s in groups.items()}
    return [
        distribution_plot(
            f"Scores: {matcher}", {"non-mated": thinned, **groups}, x_label="Similarity"
        ),
        det_plot(f"DET: {matcher}", curves, ("FMR", "FNMR")),
    ]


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


def _thresholds_table(points: list[tuple[str, MatcherPoint]]) -> Table:
    rows: list[list[Cell]] = [
        [matcher, Percent(p.target_fmr), p.threshold, percent(p.fmr), percent(p.fnmr)]
        for matcher, p in points
    ]
    note = "A similarity over the threshold is a match."
    return Table("Thresholds", ["Matcher", "Target FMR", "Threshold", "FMR", "FNMR"], rows, note)


def _attack_rows(
    points: list[tuple[str, MatcherPoint]],
) -> list[tuple[list[Cell], MatcherPoint, AttackRates]]:
    return [
        ([matcher, Percent(point.target_fmr), rates.species, rates.reference], point, rates)
        for matcher, point in points
        for rates in point.attacks
    ]


ATTACK_COLUMNS = ["Matcher", "FMR", "Species", "Reference"]


def _iapmr_table(points: list[tuple[str, MatcherPoint]]) -> Table:
    rows: list[list[Cell]] = [
        [
            *key,
            r.attempted,
            r.completed,
            None if r.iapmr is None else Percent(r.iapmr, r.iapmr_interval),
        ]
        for key, _, r in _attack_rows(points)
    ]
    note = (
        "A known reference is the printed photo itself; an unknown one is another photo of that "
        "person. The 95% intervals resample the targets."
    )
    return Table(
        "Attacks that match", [*ATTACK_COLUMNS, "Attempted", "Completed", "IAPMR"], rows, note
    )


def _check_table(
    points: list[tuple[str, MatcherPoint]], verdicts: dict[str, dict[str, int]]
) -> Table:
    rows: list[list[Cell]] = [
        [
            *key,
            *map(percent, (rates.acceptance, rates.acceptance_with_check)),
            *map(percent, (point.false_rejection, point.false_rejection_with_check)),
        ]
        for key, point, rates in _attack_rows(points)
    ]
    header = ["Attacks accepted", "With the check", "Bona fide rejected", "With the check"]
    counts = "; ".join(
        f"{label} rows: " + ", ".join(f"{count} {verdict}" for verdict, count in counted.items())
        for label, counted in verdicts.items()
        if counted
    )
    note = f"Failures count as rejections, and only `clear` passes the check. Verdicts on {counts}."
    return Table("With our check in front of the matcher", [*ATTACK_COLUMNS, *header], rows, note)
