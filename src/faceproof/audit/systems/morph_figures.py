"""The figures of `audit morphs`, and their sentences, tables and plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceproof.audit.systems.morph_rates import MorphScores
from faceproof.audit.systems.outcome import failure_tables
from faceproof.audit.systems.thresholds import ScoreKind, match_rule
from faceproof.report import Block, Cell, Percent, Table, distribution_plot, percent, plain_percent

NEEDS_FNMR = "RMMR needs a system's FNMR, which --fnmr NAME=RATE gives."


@dataclass(frozen=True)
class MorphRates:
    """RMMR is MMPMR plus FNMR, so it needs bona fide mated pairs or a given FNMR.

    The rates are None if no morph of the species has a score for every contributor.
    """

    species: str
    morphs: int
    mmpmr: float | None
    prodavg_mmpmr: float | None
    rmmr: float | None


@dataclass(frozen=True)
class SystemResult:
    """`rates` has all morphs first, then each species if there are several."""

    system: str
    threshold: float
    scores_are: ScoreKind
    fmr: float | None
    fnmr: float | None
    failed_attempts: int
    failures: dict[str, int]
    rates: list[MorphRates]


@dataclass(frozen=True)
class MorphFigures:
    """In `map`, rows are attempts and columns are systems."""

    map: list[list[float]]
    map_by_species: dict[str, list[list[float]]]
    systems: list[SystemResult]
    notes: list[str]


def morph_findings(figures: MorphFigures) -> list[str]:
    findings = list(map(_finding, figures.systems))
    if len(figures.systems) > 1:
        one, *_, every = map(plain_percent, figures.map[0])
        findings.insert(
            0,
            f"{one} of the morphs pass as all of their contributors on at least one of the "
            f"{len(figures.systems)} systems, and {every} on every one.",
        )
    return findings


def morph_tables(figures: MorphFigures) -> list[Block]:
    systems = figures.systems
    points: list[list[Cell]] = [
        [s.system, _rule(s), percent(s.fmr), percent(s.fnmr), s.failed_attempts] for s in systems
    ]
    rates: list[list[Cell]] = [
        [s.system, r.species, r.morphs, *map(percent, (r.mmpmr, r.prodavg_mmpmr, r.rmmr))]
        for s in systems
        for r in s.rates
    ]
    lacks_fnmr = any(system.fnmr is None for system in systems)
    rate_header = ["System", "Species", "Morphs", "MMPMR", "ProdAvg-MMPMR", "RMMR"]
    point_header = ["System", "A match is a", "FMR", "FNMR", "Failed attempts"]
    columns = [f"{count} of {len(systems)} systems" for count in range(1, len(systems) + 1)]

    def matrix_table(title: str, matrix: list[list[float]], note: str = "") -> Table:
        rows: list[list[Cell]] = [[n, *map(Percent, row)] for n, row in enumerate(matrix, start=1)]
        return Table(title, ["Attempts", *columns], rows, note)

    title = "Morphing Attack Potential"
    note = (
        "Morphs that every contributor matches in at least so many attempts, on at least so many "
        "systems."
    )
    return [
        Table("Match rates", rate_header, rates, NEEDS_FNMR * lacks_fnmr, key_columns=2),
        Table("Thresholds", point_header, points, "A failed attempt is no match."),
        matrix_table(title, figures.map, note),
        *(matrix_table(f"{title}: {kind}", rows) for kind, rows in figures.map_by_species.items()),
        *failure_tables({system.system: system.failures for system in systems}),
    ]


def morph_plot(system: MorphScores, species: Sequence[str]) -> Block:
    weakest: dict[str, list[float]] = {}
    for kind, morph in zip(species, system.attempts, strict=True):
        best = [np.fmax.reduce(scores, initial=-np.inf) for scores in morph]
        weakest.setdefault(kind, []).append(system.units.convert(min(best)))
    title = f"{system.name}: the weaker contributor's best attempt"
    threshold = system.units.threshold(system.threshold)
    return distribution_plot(title, weakest, threshold, system.units.kind.capitalize())


def _finding(system: SystemResult) -> str:
    overall, *species = system.rates
    text = (
        f"{system.system} accepted {plain_percent(overall.mmpmr or 0)} of {overall.morphs:,} "
        f"morphs as all of their contributors, where a match is a {_rule(system)}."
    )
    if species and overall.mmpmr:
        worst = max(species, key=lambda rates: rates.mmpmr or 0)
        text += f" The most successful kind was {worst.species}: {plain_percent(worst.mmpmr or 0)}."
    if system.fnmr is not None:
        text += f" At that setting it rejects {plain_percent(system.fnmr)} of honest comparisons."
    return text


def _rule(system: SystemResult) -> str | None:
    return match_rule(system.scores_are, system.threshold)
