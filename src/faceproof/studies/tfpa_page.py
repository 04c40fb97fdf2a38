"""Table VIII and Figure 10 of Ibsen et al., from a study's score files."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceproof import metrics
from faceproof.datasets.labels import ATTACK
from faceproof.datasets.manifest import Sample
from faceproof.datasets.scores import read_scores
from faceproof.evaluation.trials import Trials
from faceproof.metrics.intervals import Cohort, eer_interval
from faceproof.report import CURVE_POINTS, Cell, Percent, Report, ReportSection, Table, det_plot

TITLE, DEFAULT = "T-shirt presentation attack detection", "presentation"
PAPERS_SCORES, COLOUR_SCORES, DEFAULT_SCORES = "paper.csv", "cmfl-rgb.csv", "presentation.csv"
# The paper's names, in its order, with each one's score file and detector.
METHODS = {
    "CMFL (RGBD)": (PAPERS_SCORES, "cmfl"),
    "CMFL (RGB)": (COLOUR_SCORES, "cmfl"),
    "ViT": (PAPERS_SCORES, "vit"),
    "DV": (PAPERS_SCORES, "depth-variance"),
    "AD": (PAPERS_SCORES, "anomaly"),
    "DV + AD": (PAPERS_SCORES, "dv-ad-fusion"),
    DEFAULT: (DEFAULT_SCORES, DEFAULT),
}
PAPERS_FUSION = "DV + AD, scaled on the test rows"
APCER_TARGETS = {"BPCER10": 0.1, "BPCER20": 0.05}


def study_page(
    scores: Path, tshirts: Collection[str], training: Sequence[Sample], paper_normalisation: bool
) -> Report:
    """`tshirts` are the species that Table VIII counts, in lower case."""
    files = {name for name, _ in METHODS.values()}
    read = {(name, rows.detector): rows for name in files for rows in read_scores(scores / name)}
    results = {method: read[source] for method, source in METHODS.items() if source in read}
    results |= {
        f"{detector} (yours)": rows
        for (file, detector), rows in read.items()
        if file == DEFAULT_SCORES and detector != DEFAULT
    }
    if paper_normalisation:
        fused = fused_as_in_the_paper(results["DV"].scores, results["AD"].scores)
        results[PAPERS_FUSION] = replace(results["DV"], scores=fused)

    rates: list[list[Cell]] = []
    by_species: list[list[Cell]] = []
    curves, errors = {}, {}
    for method, rows in results.items():
        trials = Trials(rows, non_responses_as_errors=True)
        bonafide, attacks = _classes(trials, tshirts)
        unscored = int(np.isinf(bonafide.scores).sum() + np.isinf(attacks.scores).sum())
        rates.append([method, *_rates(bonafide, attacks), unscored])
        errors[method] = metrics.eer(bonafide.scores, attacks.scores)
        species = dict(sorted(trials.species.items()))
        eers = (metrics.eer(bonafide.scores, cohort.scores) for cohort in species.values())
        by_species.append([method, *map(Percent, eers)])
        curves[method] = metrics.error_curve(bonafide.scores, attacks.scores, CURVE_POINTS)

    trained_on = sorted({s.get("species") or "unnamed" for s in training if s.is_attack})
    sizes = (
        f"{len(attacks.scores)} T-shirt attacks and {len(bonafide.scores)} bona fide samples. "
        f"Training and validation had {len(training)} samples; their attacks were "
        f"{', '.join(trained_on)}."
    )
    note = (
        "An unscored sample counts as an error. Brackets hold a 95% interval over subjects. "
        "A star marks a point with too few attacks to show so low an APCER."
    )
    table = Table("Table VIII", ["Method", "D-EER", *APCER_TARGETS, "Unscored"], rates, note)
    sections = [
        ReportSection("Unseen T-shirts", [table, det_plot("Figure 10", curves)]),
        ReportSection(
            "Every species", [Table("D-EER by species", ["Method", *species], by_species)]
        ),
    ]
    best = min(
        (m for m in errors if m in (*METHODS, PAPERS_FUSION) and m != DEFAULT),
        key=errors.__getitem__,
    )
    finding = (
        f"On T-shirts that no method was trained on, the best of the paper's methods is {best}, "
        f"with a D-EER of {errors[best]:.1%}. `{DEFAULT}` has {errors[DEFAULT]:.1%}."
    )
    models = ", ".join(sorted({f"{rows.detector} {rows.model}" for rows in read.values()}))
    return Report(TITLE, sections, [finding], {"Data": sizes, "Models": models})


def fused_as_in_the_paper(*parts: metrics.Scores) -> metrics.Scores:
    """The mean of scores that are scaled by their own range, which no deployed system can know."""
    scaled = [(p - np.nanmin(p)) / ((np.nanmax(p) - np.nanmin(p)) or 1) for p in parts]
    return np.mean(scaled, axis=0)


def _classes(trials: Trials, tshirts: Collection[str]) -> tuple[Cohort, Cohort]:
    rows = trials.rows
    worn = np.flatnonzero(rows.column("species").where(lambda name: name.casefold() in tshirts))
    attacks = trials.cohort(trials.labelled(ATTACK, worn))
    assert attacks is not None
    return trials.bonafide, attacks


def _rates(bonafide: Cohort, attacks: Cohort) -> list[Cell]:
    scores = bonafide.scores, attacks.scores
    points = [
        Percent(
            metrics.bpcer_at_apcer(*scores, at), marked=not metrics.supports(len(scores[1]), at)
        )
        for at in APCER_TARGETS.values()
    ]
    return [Percent(metrics.eer(*scores), eer_interval(bonafide, attacks)), *points]
