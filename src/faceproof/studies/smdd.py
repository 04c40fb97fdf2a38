"""`study morphs`: each detector and training set of the SMDD paper against each test set.

Damer et al., "Privacy-friendly Synthetic Data for the Development of Face Morphing Attack
Detectors", 2022, section 5.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from faceproof.arguments import File, OneOrMany, as_list, as_paths
from faceproof.datasets.layouts import relative
from faceproof.datasets.manifest import Sample, read_manifest, write_manifest
from faceproof.datasets.scores import read_scores
from faceproof.detectors.custom import CustomDetector
from faceproof.detectors.registry import DetectorName, load_detector
from faceproof.errors import InputError
from faceproof.jobs.journal import claim_folder
from faceproof.models.folder import CARD_NAME
from faceproof.pipeline.jobs import for_workers, resume_key
from faceproof.pipeline.score import score
from faceproof.report import Report, require_report_file
from faceproof.studies.smdd_page import TRAINED_ON, study_page
from faceproof.synth.morph_sets.build import morphs as synthetic_morphs
from faceproof.training.recipe import read_recipe
from faceproof.training.trainer import train

log = logging.getLogger(__name__)

PAPERS_RECIPES = ("mixfacenet", "pw-mad", "inception")
SMALL_SET: dict[str, Any] = {"faces": 500, "size": 256}
SMALL_EPOCHS, SMALL_MINUTES = 8, 2
# The paper's detectors see one picture, so `reference` and `depth` stay behind.
TEST_COLUMNS = ("label", "species", "subject", "subject2")


def study_morphs(
    output: File,
    *,
    small: bool = False,
    train_sets: OneOrMany[File] = (),
    test_sets: OneOrMany[File] = (),
    recipes: OneOrMany[File] = (),
    detectors: OneOrMany[DetectorName] = (),
    epochs: int | None = None,
    max_minutes: float | None = None,
    title: str | None = None,
    workers: int | None = None,
) -> Report:
    """Train each recipe on each training set, test every detector, and write Tables 1 and 2.

    Finished cells are skipped, and the tables and figures cover all that `output` holds.

    Args:
        output: The folder for the models, scores, tables and `report.html`.
        small: Train briefly and, without `train_sets`, on a small set that is made in `output`.
        train_sets: Manifests to train on. Their `test` rows are test sets too.
        test_sets: Manifests to test on: their `test` rows, or all rows if they have no splits.
        recipes: Names or files of recipes; by default the paper's three.
        detectors: Names, model folders or your own detectors, to test as they are.
        epochs: The most epochs of each training run.
        max_minutes: The most minutes of each training run.
        title: The report's heading.
        workers: Processes that crop and score; by default one a core.

    Example:
        >>> faceproof.studies.morphs("study", train_sets=["smdd/manifest.csv"], detectors=["morph"])
    """
    output, recipes, detectors = Path(output), as_list(recipes), as_list(detectors)
    require_report_file(output / "report.html")
    if small:
        epochs, max_minutes = epochs or SMALL_EPOCHS, max_minutes or SMALL_MINUTES
        train_sets = train_sets or [synthetic_morphs(output / "smdd", workers=workers, **SMALL_SET)]
    training = _by_name([path.resolve() for path in as_paths(train_sets)])
    tests = _tests(training, [path.resolve() for path in as_paths(test_sets)])
    if not tests or not (training or detectors):
        raise InputError("a study needs a test set, and a training set or a detector")
    chosen = [
        read_recipe(Path(recipe)).with_optimisation(epochs=epochs, max_minutes=max_minutes)
        for recipe in recipes or PAPERS_RECIPES
    ]
    models = {_detector_label(name): name for name in for_workers(detectors)}
    if len(models) < len(detectors) or len({_label(r.name) for r in chosen}) < len(chosen):
        raise InputError("two detectors or two recipes have the same name")
    lists = [_test_list(output / "scores" / name, rows) for name, rows in tests.items()]

    for set_name, manifest in training.items():
        rows = [sample.identity for sample in read_manifest(manifest)]
        for recipe in chosen:
            cell = f"{_label(recipe.name)}{TRAINED_ON}{set_name}"
            models[cell] = folder = output / "models" / cell
            claim_folder(folder, CARD_NAME, [recipe.for_card(), rows])
            if not (folder / CARD_NAME).exists():
                log.info("Training %s on %s", recipe.name, set_name)
                train(recipe, folder, manifest=manifest, work=output / "work", workers=workers)
    for test_list in lists:
        for cell, model in models.items():
            scores = test_list.with_suffix("") / f"{cell}.csv"
            if (
                not scores.exists()
                or resume_key([model])
                or read_scores(scores)[0].model != load_detector(model).model
            ):
                log.info("Scoring %s on %s", cell, test_list.stem)
                score(test_list, scores, detectors=[model], workers=workers)

    page = study_page(output / "scores", output / "models")
    page = replace(page, title=title or page.title)
    page.export(output / "results")
    page.write_html(output / "report.html")
    return page


def _tests(training: dict[str, Path], test_sets: Sequence[Path]) -> dict[str, list[Sample]]:
    tests = {}
    for name, manifest in _by_name([*test_sets, *training.values()]).items():
        samples = read_manifest(manifest)
        rows = [sample for sample in samples if sample.get("split") == "test"]
        if manifest not in training.values() and not any(s.get("split") for s in samples):
            rows = samples
        if len({sample.is_attack for sample in rows}) == 2:
            tests[name] = rows
        elif manifest in test_sets:
            raise InputError(
                f"{manifest} needs bona fide samples and attacks to test on; in a training set, "
                "or one with splits, those are the `test` rows"
            )
    return tests


def _by_name(manifests: Sequence[Path]) -> dict[str, Path]:
    """A set goes by its file's name or, if that is `manifest`, by its folder's."""
    named: dict[str, Path] = {}
    for path in manifests:
        name = _label(path.parent.name if path.stem == "manifest" else path.stem)
        if named.setdefault(name, path) != path:
            raise InputError(f"{named[name]} and {path} would both be called {name}: rename one")
    return named


def _detector_label(name: DetectorName) -> str:
    """A folder goes by its own name, as two may hold models of one recipe."""
    detector = load_detector(name)
    if isinstance(detector, CustomDetector) or not isinstance(name, str | Path):
        return _label(detector.name)
    return _label(Path(name).resolve().name)


def _label(name: str) -> str:
    return re.sub(r"\W+", "-", name)


def _test_list(folder: Path, samples: Sequence[Sample]) -> Path:
    """A manifest of `samples` beside `folder`, which is to hold their scores."""
    rows = [{name: sample.get(name) for name in TEST_COLUMNS} for sample in samples]
    claim_folder(folder, "[!.]*.csv", [rows, [sample.path for sample in samples]])
    for row, sample in zip(rows, samples, strict=True):
        row["path"] = relative(sample.path, folder.resolve().parent)
    write_manifest(folder.with_suffix(".csv"), ["path", *TEST_COLUMNS], rows)
    return folder.with_suffix(".csv")
