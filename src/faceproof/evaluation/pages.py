"""Results as a page: tables for the terminal, with plots and the worst errors for a report."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from faceproof.datasets.score_formats import HighIs
from faceproof.evaluation import tables
from faceproof.evaluation.results import RATE_NAMES, DetectorEvaluation, Terms
from faceproof.evaluation.trials import Trials
from faceproof.evaluation.worst_errors import worst_errors_table
from faceproof.metrics import Curve, error_curve
from faceproof.metrics.intervals import Cohort
from faceproof.report import (
    CURVE_POINTS,
    Plot,
    Report,
    ReportSection,
    Table,
    det_plot,
    distribution_plot,
    roc_plot,
)

Blocks = list[str | Table | Plot]

TITLE = "Evaluation report"
PLOTTED_SPECIES = 12
METHOD = (
    "Error rates are named as in ISO/IEC 30107-3 (APCER, BPCER), ISO/IEC 20059 (MACER, BSCER) and "
    "ISO/IEC 19795-1 (FMR, FNMR). A score equal to the threshold is flagged. The EER is the mean "
    "of the two rates where they are closest. A threshold for a target never exceeds that target "
    "on the scores it was set on; it is marked if it rests on fewer than 3 / target samples.",
    "Figures in brackets are 95% confidence intervals, from a Bayesian bootstrap over subjects "
    "that adds one subject who is always wrong (upper end) or always right (lower end).",
)


def text_page(results: Sequence[DetectorEvaluation]) -> Report:
    named = dict(zip(_names(results), results, strict=True))
    summary = [tables.summary_table(part, title) for title, part in _by_terms(named).items()]
    details = [ReportSection(name, _details(name, result)) for name, result in named.items()]
    return Report(TITLE, [*details, ReportSection("Summary", summary)])


def full_page(
    measured: Sequence[tuple[DetectorEvaluation, Trials]], thumbnails: Path | None
) -> Report:
    results = [result for result, _ in measured]
    names = _names(results)
    trials = {name: pair[1] for name, pair in zip(names, measured, strict=True)}
    named = dict(zip(names, results, strict=True))
    summary: Blocks = []
    for title, part in _by_terms(named).items():
        rates = RATE_NAMES[next(iter(part.values())).terms]
        curves = {name: _curve(trials[name], trials[name].hostile) for name in part}
        summary += [
            tables.summary_table(part, title),
            det_plot(f"DET: {title}", curves, rates),
            roc_plot(f"ROC: {title}", curves, rates),
        ]
    sections = [ReportSection("Summary", summary)]
    for name, result in named.items():
        worst = worst_errors_table(name, trials[name], result.decision.threshold, thumbnails)
        blocks: Blocks = [*_details(name, result), *_plots(name, result, trials[name])]
        sections.append(ReportSection(name, [*blocks, worst] if worst.rows else blocks))
    return Report(TITLE, [*sections, ReportSection("Method", METHOD)])


def _names(results: Sequence[DetectorEvaluation]) -> list[str]:
    """Each detector's name, with as much more as tells it from the others."""
    names = [result.detector for result in results]
    folder = os.path.commonpath([Path(result.file).absolute().parent for result in results])
    files = [os.path.relpath(result.file, folder) for result in results]
    models = [result.model for result in results]
    for details in (files, models, range(1, len(results) + 1)):
        pairs = list(zip(names, details, strict=True))
        variants = Counter(name for name, _ in set(pairs))
        names = [f"{name} ({detail})" if variants[name] > 1 else name for name, detail in pairs]
    return names


def _by_terms(named: Mapping[str, DetectorEvaluation]) -> dict[str, dict[str, DetectorEvaluation]]:
    titles = {
        Terms.MORPH: "Morph detection",
        Terms.PRESENTATION: "Attack detection",
        Terms.COMPARISON: "Face comparison",
    }
    parts: dict[str, dict[str, DetectorEvaluation]] = {}
    for name, result in named.items():
        parts.setdefault(titles[result.terms], {})[name] = result
    return parts


def _details(name: str, result: DetectorEvaluation) -> Blocks:
    model = f", model {result.model}" if result.model else ""
    side = "over" if result.high_is == HighIs.ATTACK else "under"
    units = f"subjects ({result.subjects:,})" if result.subjects else "rows, as no subject is named"
    blocks: Blocks = [
        f"{result.file}, read as {result.format}{model}. Scores at or {side} a threshold are "
        f"flagged. 95% intervals resample {units}.",
        *result.notes,
        tables.points_table(name, result),
    ]
    if len(result.species) > 1:
        blocks.append(tables.species_table(name, result))
    blocks += [tables.group_table(name, result, column) for column in result.by]
    if result.non_responses.causes:
        blocks.append(tables.non_response_table(name, result))
    return blocks


def _plots(name: str, result: DetectorEvaluation, trials: Trials) -> list[Plot]:
    hardest = sorted(result.species, key=lambda species: -result.species[species].eer)
    species = {key: trials.species[key] for key in sorted(hardest[:PLOTTED_SPECIES])}
    cohorts = list(species.items())
    if trials.is_comparison:
        cohorts += list(trials.attacks.items())[:PLOTTED_SPECIES]
    cohorts.insert(0, ("genuine" if trials.is_comparison else "bona fide", trials.bonafide))
    scores = {label: cohort.scores * trials.rows.sign for label, cohort in cohorts}
    plots = [distribution_plot(f"Scores: {name}", scores, result.decision.threshold)]
    if len(species) > 1:
        which = "species" if len(species) == len(hardest) else f"the {len(species)} hardest species"
        curves = {label: _curve(trials, cohort) for label, cohort in species.items()}
        plots.append(det_plot(f"DET by {which}: {name}", curves, RATE_NAMES[result.terms]))
    return plots


def _curve(trials: Trials, hostile: Cohort) -> Curve:
    return error_curve(trials.bonafide.scores, hostile.scores, CURVE_POINTS)
