"""`study morphs`: each detector and training set of the SMDD paper against each test set."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from faceproof.datasets.layouts import relative
from faceproof.datasets.manifest import Sample, read_manifest, write_manifest
from faceproof.datasets.scores import read_scores
from faceproof.detectors.registry import DetectorName, load_detector
from faceproof.errors import InputError
from faceproof.jobs.journal import claim_folder
from faceproof.models.folder import CARD_NAME
from faceproof.pipeline.score import score
from faceproof.report import Report
from faceproof.studies.smdd_page import TRAINED_ON, study_page
from faceproof.training.recipe import read_recipe
from faceproof.training.trainer import train

log = logging.getLogger(__name__)

PAPERS_RECIPES = ("mixfacenet", "pw-mad", "inception")
# The paper's detectors see one picture, so `reference` and `depth` stay behind.
TEST_COLUMNS = ("label", "species", "subject", "subject2")
File = Path | str


def study_morphs(
    output: File,
    *,
    train_sets: Sequence[File] = (),
    test_sets: Sequence[File] = (),
    recipes: Sequence[File] = (),
    detectors: Sequence[DetectorName] = (),
    epochs: int | None = None,
    max_minutes: float | None = None,
    workers: int | None = None,
) -> Report:
    """Train each recipe, by default the paper's three, on each training manifest.

    Those models and `detectors` are tested on `test_sets` and on each training manifest's `test`
    rows. Finished cells are skipped, and the tables and figures cover all that `output` holds.
    """
    output = Path(output)
    training = _by_name([Path(path).resolve() for path in train_sets])
    tests = _tests(training, [Path(path).resolve() for path in test_sets])
    if not tests or not (training or detectors):
        raise InputError("a study needs a test set, and a training set or a detector")
    chosen = [
        read_recipe(recipe).with_optimisation(epochs=epochs, max_minutes=max_minutes)
        for recipe in recipes or PAPERS_RECIPES
    ]
    models: dict[str, DetectorName] = {
        _label(Path(name).resolve().name): name for name in detectors
    }
    if len(models) < len(detectors) or len({_label(r.name) for r in chosen}) < len(chosen):
        raise InputError("two detectors or two recipes have the same name")
    for name in detectors:
        load_detector(str(name))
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
                or read_scores(scores)[0].model != load_detector(str(model)).model
            ):
                log.info("Scoring %s on %s", cell, test_list.stem)
                score(test_list, scores, detectors=[model], workers=workers)

    page = study_page(output / "scores")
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
