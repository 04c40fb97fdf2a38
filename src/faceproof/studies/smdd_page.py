"""The SMDD paper's tables and ROC figures, from a study's score files."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np

from faceproof import metrics
from faceproof.datasets.scores import read_scores
from faceproof.evaluation.trials import Trials
from faceproof.models.folder import ModelFolder
from faceproof.report import (
    CURVE_POINTS,
    Cell,
    Percent,
    Plot,
    Report,
    ReportSection,
    Table,
    roc_plot,
)
from faceproof.training.curves import CURVE_TABLE
from faceproof.types import Floats

# A score file is named after its detector and, if the study trained it, this and its training set.
TRAINED_ON = "--"
APCER_TARGETS = (0.001, 0.01, 0.1, 0.2)
NOTE = (
    "A sample without a score counts as an error. A star marks a point with too few attacks to "
    "show so low an APCER."
)


@dataclass(frozen=True, eq=False)
class DetectorScores:
    """One detector's scores on one test set."""

    test_set: str
    detector: str
    training_set: str
    model: str
    bonafide: Floats
    species: Mapping[str, Floats]

    @classmethod
    def read(cls, path: Path) -> "DetectorScores":
        trials = Trials(read_scores(path)[0], non_responses_as_errors=True)
        species = {name: attacks.scores for name, attacks in sorted(trials.species.items())}
        detector, _, training_set = path.stem.partition(TRAINED_ON)
        return cls(
            path.parent.name,
            detector,
            training_set,
            trials.rows.model,
            trials.bonafide.scores,
            species,
        )

    @property
    def attacks(self) -> Floats:
        return np.concatenate(list(self.species.values()))

    @property
    def names(self) -> list[Cell]:
        return [self.detector, self.training_set or "as supplied"]

    def rates(self, attacks: Floats) -> list[Cell]:
        points = [
            Percent(
                metrics.bpcer_at_apcer(self.bonafide, attacks, target),
                marked=not metrics.supports(len(attacks), target),
            )
            for target in APCER_TARGETS
        ]
        return [Percent(metrics.eer(self.bonafide, attacks)), *points]


def study_page(scores: Path, models: Path) -> Report:
    results = [DetectorScores.read(path) for path in sorted(scores.glob("*/[!.]*.csv"))]
    by_test_set = defaultdict(list)
    for result in results:
        by_test_set[result.test_set].append(result)
    header = ["Detector", "Trained on", "EER", *(f"BPCER at APCER {t:.1%}" for t in APCER_TARGETS)]
    by_species = [
        [name, species, *result.names, *result.rates(result.species[species])]
        for name, group in by_test_set.items()
        for species in group[0].species
        for result in group
    ]
    pooled = [[result.test_set, *result.names, *result.rates(result.attacks)] for result in results]
    tables = [
        Table("Table 1, by species", ["Test set", "Species", *header], by_species, NOTE),
        Table("Table 2, by test set", ["Test set", *header], pooled, NOTE),
    ]
    summaries = [_summary(name, group) for name, group in by_test_set.items()]
    sections = [
        ReportSection("Equal error rates", [*summaries, *_budgets(models)]),
        ReportSection("The paper's tables", tables),
    ]
    sections.append(ReportSection("ROC", _figures(results)))
    findings = [_finding(name, group) for name, group in by_test_set.items()]
    tested = {
        "Data": ", ".join(by_test_set),
        "Models": ", ".join(dict.fromkeys(f"{r.detector} {r.model}" for r in results)),
    }
    return Report("Morph detectors across data sets", sections, findings, tested)


def _finding(test_set: str, results: list[DetectorScores]) -> str:
    errors = {result: metrics.eer(result.bonafide, result.attacks) for result in results}
    best = min(errors, key=errors.__getitem__)
    trained = f", trained on {best.training_set}," if best.training_set else ""
    return f"On {test_set}, `{best.detector}`{trained} has the lowest EER: {errors[best]:.1%}."


def _budgets(models: Path) -> list[Table]:
    """What each model that the study trained was given, without which its errors say little."""
    rows: list[list[Cell]] = []
    for curves in sorted(models.glob(f"*/{CURVE_TABLE}")):
        card = ModelFolder.open(curves.parent).card
        epochs = len(curves.read_text("utf-8").splitlines()) - 1
        minutes = card.recipe["optimisation"]["max_minutes"]
        budget = [card.notes["training_samples"], epochs, f"{minutes:g}" if minutes else "none"]
        rows.append([*curves.parent.name.split(TRAINED_ON), *budget])
    header = ["Detector", "Trained on", "Training samples", "Epochs begun", "Limit in minutes"]
    return [Table("Training budget", header, rows)] if rows else []


def _summary(test_set: str, results: list[DetectorScores]) -> Table:
    rows = []
    for result in results:
        rates = [metrics.eer(result.bonafide, attacks) for attacks in result.species.values()]
        unscored = int(np.isinf(result.bonafide).sum() + np.isinf(result.attacks).sum())
        rows.append([*result.names, *map(Percent, [*rates, mean(rates)]), unscored])
    first = results[0]
    header = ["Detector", "Trained on", *first.species, "Mean", "Unscored"]
    note = f"{len(first.bonafide)} bona fide samples and {len(first.attacks)} attacks."
    return Table(f"EER on {test_set}", header, rows, note)


def _figures(results: list[DetectorScores]) -> list[Plot]:
    """For each detector and test set, a curve a species and training set, as in Figures 5 to 7."""
    figures: dict[str, dict[str, metrics.Curve]] = defaultdict(dict)
    for result in results:
        for species, attacks in result.species.items():
            curve = metrics.error_curve(result.bonafide, attacks, CURVE_POINTS)
            label = ", ".join(filter(None, (species, result.training_set)))
            figures[f"ROC of {result.detector} on {result.test_set}"][label] = curve
    return [roc_plot(title, curves) for title, curves in figures.items()]
