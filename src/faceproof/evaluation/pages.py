"""Results as a report: findings and tables, and where asked for, plots and the worst errors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from faceproof.datasets.score_formats import HighIs
from faceproof.evaluation import tables
from faceproof.evaluation.findings import data_and_models, findings
from faceproof.evaluation.results import RATE_NAMES, DetectorEvaluation, Terms
from faceproof.evaluation.trials import Trials
from faceproof.evaluation.worst_errors import worst_errors_table
from faceproof.metrics import error_curve, worst_species_curve
from faceproof.report import (
    CURVE_POINTS,
    Block,
    Plot,
    Report,
    ReportSection,
    det_plot,
    distribution_plot,
    roc_plot,
)

Named = Mapping[str, DetectorEvaluation]

TITLE = "Evaluation report"
TASKS = {
    Terms.MORPH: "Morph detection",
    Terms.PRESENTATION: "Attack detection",
    Terms.COMPARISON: "Face comparison",
}
PLOTTED_SPECIES = 12
METHOD = (
    "Error rates are named as in ISO/IEC 30107-3 (presentation attacks), 20059 (morphs) and "
    "19795-1 (comparisons). An equal error rate is the mean of the two rates where they are "
    "closest. A threshold for a target never exceeds that target on the scores it was set on; it "
    "is marked if it rests on fewer than 3 / target samples. Thresholds are rounded only so far "
    "that every sample stays on its side.",
    "Figures in brackets are 95% confidence intervals, from a Bayesian bootstrap over subjects "
    "that adds one subject who is always wrong (upper end) or always right (lower end).",
)


def name_results(results: Sequence[DetectorEvaluation]) -> dict[str, DetectorEvaluation]:
    """Each result under its detector's name, with as much more as tells it from the others."""
    names = [result.detector for result in results]
    paths = [Path(result.file).absolute().parts for result in results]
    # Not `relpath`, which fails across Windows drives.
    shared = list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False)))
    files = [str(Path(*path[len(shared) :])) for path in paths]
    models = [result.model for result in results]
    for details in (files, models, range(1, len(results) + 1)):
        pairs = list(zip(names, details, strict=True))
        variants = Counter(name for name, _ in set(pairs))
        names = [f"{name} ({detail})" if variants[name] > 1 else name for name, detail in pairs]
    return dict(zip(names, results, strict=True))


def text_sections(named: Named) -> list[ReportSection]:
    """The summary, then each result's tables."""
    summary = [block for task, part in _by_task(named).items() for block in _summary(task, part)]
    details = [ReportSection(name, _details(name, result)) for name, result in named.items()]
    return [ReportSection("Summary", summary), *details]


def illustrated_sections(
    named: Named, trials: Mapping[str, Trials], thumbnails: Path | None
) -> list[ReportSection]:
    """`text_sections` with plots, the worst errors and the method."""
    summary: list[Block] = []
    for task, part in _by_task(named).items():
        summary += [*_summary(task, part), *_summary_plots(task, part, trials)]
    sections = [ReportSection("Summary", summary)]
    for name, result in named.items():
        worst = worst_errors_table(name, result, trials[name], thumbnails)
        blocks = [*_details(name, result), *_plots(name, result, trials[name])]
        sections.append(ReportSection(name, [*blocks, worst] if worst.rows else blocks))
    return [*sections, ReportSection("Method", METHOD)]


def evaluation_report(
    named: Named,
    sections: Sequence[ReportSection],
    title: str | None,
    settings: Mapping[str, str],
    warnings: Sequence[str],
) -> Report:
    """`settings` are the options and filters, as the list of what was tested shows them."""
    tested = data_and_models(named) | dict(settings)
    return Report(title or TITLE, sections, findings(named), tested, list(dict.fromkeys(warnings)))


def _by_task(named: Named) -> dict[str, dict[str, DetectorEvaluation]]:
    parts: dict[str, dict[str, DetectorEvaluation]] = {}
    for name, result in named.items():
        parts.setdefault(TASKS[result.terms], {})[name] = result
    return parts


def _summary(task: str, part: Named) -> list[Block]:
    blocks: list[Block] = [tables.decision_table(part, task)]
    if any(result.decision.dev_file for result in part.values()):
        blocks.append(
            "The table above uses the development thresholds. The next one does not: each of its "
            "figures is tuned on the test scores, and so shows the best case."
        )
    blocks.append(tables.summary_table(part, task))
    if len(part) > 1 and any(len(result.species) > 1 for result in part.values()):
        blocks += tables.species_comparisons(part, task)
    return blocks


def _summary_plots(task: str, part: Named, trials: Mapping[str, Trials]) -> list[Plot]:
    missed, flagged = RATE_NAMES[next(iter(part.values())).terms]
    curves = {
        name: worst_species_curve(
            trials[name].bonafide.scores,
            [cohort.scores for cohort in trials[name].species.values()],
            CURVE_POINTS,
        )
        for name in part
    }
    note = ""
    if any(len(result.species) > 1 for result in part.values()):
        missed += " of the worst species"
        note = "D-EER pools the species, so it can lie under the crossing with the diagonal."
    return [
        det_plot(f"DET: {task}", curves, (missed, flagged), note),
        roc_plot(f"ROC: {task}", curves, (missed, flagged)),
    ]


def _details(name: str, result: DetectorEvaluation) -> list[Block]:
    side = "over" if result.high_is == HighIs.ATTACK else "under"
    units = f"subjects ({result.subjects:,})" if result.subjects else "rows, as no subject is named"
    blocks: list[Block] = [
        f"{result.files}, read as {result.format}. Scores at or {side} a threshold are flagged. "
        f"95% intervals resample {units}.",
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
        curves = {
            label: error_curve(trials.bonafide.scores, cohort.scores, CURVE_POINTS)
            for label, cohort in species.items()
        }
        plots.append(det_plot(f"DET by {which}: {name}", curves, RATE_NAMES[result.terms]))
    return plots
