"""`study tshirts`: the T-shirt paper's five methods and the default, with T-shirts unseen.

Ibsen et al., "Attacking Face Recognition with T-shirts", section V.
"""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from faceproof.arguments import File, OneOrMany, as_list
from faceproof.datasets.layouts import relative
from faceproof.datasets.manifest import FILE_COLUMNS, Sample, read_manifest, write_manifest
from faceproof.datasets.provenance import sources_of_samples
from faceproof.datasets.scores import read_scores
from faceproof.detectors.papers.tfpa_inputs import MILLIMETRES, depth_unit
from faceproof.detectors.registry import DetectorName, load_detector
from faceproof.errors import InputError
from faceproof.jobs.journal import claim_folder
from faceproof.models.folder import CARD_NAME
from faceproof.pipeline.score import score
from faceproof.report import Report, require_report_file
from faceproof.studies.tfpa_page import COLOUR_SCORES, DEFAULT_SCORES, PAPERS_SCORES, study_page
from faceproof.synth.tshirt_sets.build import tshirts as simulate_tshirts
from faceproof.training.methods.tfpa_samples import labelled_face
from faceproof.training.recipe import Recipe, read_recipe
from faceproof.training.trainer import train

log = logging.getLogger(__name__)

FUSION = "dv-ad-fusion"
LEARNT = ("cmfl", "vit", "anomaly", FUSION)
# So many rows of each part are opened to learn their depth's unit, before any training.
INSPECTED_ROWS = 16
SMALL_SET_PRINTS = 30


def study_tshirts(
    manifest: File | None,
    output: File,
    *,
    small: bool = False,
    train_set: File | None = None,
    recipes: OneOrMany[File] = (),
    detectors: OneOrMany[DetectorName] = (),
    paper_normalisation: bool = False,
    title: str | None = None,
    workers: int | None = None,
) -> Report:
    """Train without T-shirts, score the `test` rows, and write Table VIII and Figure 10.

    A second run keeps the models and the paper's methods' scores, and scores the default
    `presentation` again.

    Args:
        manifest: T-shirt attacks and bona fide samples, with depth.
        output: The folder for the models, scores, tables and `report.html`.
        small: Train a small CMFL and, if `manifest` is None, simulate a small set in `output`.
        train_set: A manifest, such as HQ-WMCA's, that supplies the training rows instead.
        recipes: Recipe files, each of which replaces the packaged one of its method.
        detectors: Names, model folders or your own detectors, to test beside `presentation`.
        paper_normalisation: Add the fusion as the paper scales it: on the test rows.
        title: The report's heading.
        workers: Processes that crop and score; by default one a core.

    Example:
        >>> faceproof.studies.tshirts("tshirts/manifest.csv", "study").print()
    """
    output, recipes, detectors = Path(output), as_list(recipes), as_list(detectors)
    require_report_file(output / "report.html")
    chosen = _recipes(recipes, small)
    named = [load_detector(name).name for name in dict.fromkeys(["presentation", *detectors])]
    if len(set(named)) < len(named):
        raise InputError("two detectors have the same name")
    if manifest is None:
        if not small:
            raise InputError("give a manifest, or --small to simulate a set")
        manifest = simulate_tshirts(output / "simulated", count=SMALL_SET_PRINTS, workers=workers)
    samples = read_manifest(manifest)
    tested = _test_rows(samples, manifest)
    tshirts = _tshirt_species(tested)
    training = _training_rows(read_manifest(train_set) if train_set else samples, tested, tshirts)
    if not _fusion_can_be_trained(training, tested, paper_normalisation):
        del chosen[FUSION]
    models = {method: output / "models" / method for method in chosen}
    for method, recipe in chosen.items():
        claim_folder(models[method], CARD_NAME, [recipe.for_card(), [s.identity for s in training]])
    claim_folder(output / "scores", PAPERS_SCORES, [s.identity for s in tested])

    training_list = _write_list(output / "train.csv", training)
    for method, folder in models.items():
        if not (folder / CARD_NAME).exists():
            log.info("Training %s", method)
            work = output / "work"
            train(chosen[method], folder, manifest=training_list, work=work, workers=workers)

    scores = output / "scores"
    with_depth = _write_list(scores / "test.csv", tested)
    without_depth = _write_list(scores / "test-colour.csv", tested, without=["depth"])
    # One pass serves the three methods that share a backbone.
    jobs: dict[str, tuple[Path, list[DetectorName]]] = {
        PAPERS_SCORES: (with_depth, ["depth-variance", *models.values()]),
        COLOUR_SCORES: (without_depth, [models["cmfl"]]),
        DEFAULT_SCORES: (with_depth, ["presentation", *detectors]),
    }
    for name, (test_list, methods) in jobs.items():
        if name == DEFAULT_SCORES or not _holds(scores / name, methods):
            log.info("Scoring %d samples into %s", len(tested), name)
            score(test_list, scores / name, detectors=methods, workers=workers)

    page = study_page(scores, tshirts, training, paper_normalisation)
    page = replace(page, title=title or page.title)
    page.export(output / "results")
    page.write_html(output / "report.html")
    return page


def _test_rows(samples: Sequence[Sample], manifest: File) -> list[Sample]:
    marked = any(sample.get("split") for sample in samples)
    tested = [sample for sample in samples if sample.get("split") == "test" or not marked]
    if len({sample.is_attack for sample in tested}) < 2:
        raise InputError(f"{manifest} needs both bona fide samples and attacks in its test rows")
    if not any(sample.get("depth") for sample in tested):
        raise InputError(f"{manifest} has no depth, which three of the methods need")
    return tested


def _tshirt_species(tested: Sequence[Sample]) -> set[str]:
    """Those with `shirt` in their name or, if there is none, every tested species."""
    species = {sample.get("species").casefold() for sample in tested if sample.is_attack}
    return {name for name in species if "shirt" in name} or species


def _training_rows(
    samples: Sequence[Sample], tested: Sequence[Sample], tshirts: Collection[str]
) -> list[Sample]:
    def marks(sample: Sample) -> set[object]:
        return {sample.path.resolve(), sample.get("subject"), sample.get("target")} - {""}

    def is_tshirt(sample: Sample) -> bool:
        species = sample.get("species").casefold()
        return sample.is_attack and (species in tshirts or "shirt" in species)

    seen = {mark for sample in tested for mark in marks(sample)}
    usable = [s for s in samples if s.get("split") != "test" and not is_tshirt(s)]
    training = [sample for sample in usable if seen.isdisjoint(marks(sample))]
    if len({sample.is_attack for sample in training}) < 2:
        raise InputError(
            "training needs bona fide samples, and attacks that are not T-shirts, of people who "
            "are not tested: mark `train` rows in the manifest, or give --train"
        )
    if len(training) < len(usable):
        log.warning("Left out %d training rows of tested people", len(usable) - len(training))
    return training


def _fusion_can_be_trained(
    training: Sequence[Sample], tested: Sequence[Sample], paper_normalisation: bool
) -> bool:
    """Refuses depth that would leave a method without scores after hours of training."""
    if not any(sample.get("depth") for sample in training):
        raise InputError("the training rows have no depth, which cmfl learns from")
    learnt, needed = _depth_units(training) or {MILLIMETRES}, _depth_units(tested)
    if len(needed) != 1:
        found = " and ".join(sorted(needed)) or "none that can be used"
        raise InputError(
            f"the test rows need depth over the face in one unit, and have {found}: give 16-bit "
            "millimetres, or 8-bit depth of whole pictures with a `depth_near` column"
        )
    if learnt == needed:
        return True
    fault = (
        f"{FUSION} would be scaled for depth in {' and '.join(sorted(learnt))}, but the test rows "
        f"have {needed.pop()}"
    )
    if not paper_normalisation:
        raise InputError(
            f"{fault}: train on depth like theirs, or give --paper-normalisation, which scales the "
            "fusion on the test rows"
        )
    log.warning("%s: the table has only the fusion that is scaled on them", fault)
    return False


def _depth_units(samples: Sequence[Sample]) -> set[str]:
    with_depth = [sample for sample in samples if sample.get("depth")]
    units = set()
    for sample in with_depth[:: max(1, len(with_depth) // INSPECTED_ROWS)]:
        with suppress(InputError):
            units.add(depth_unit(*labelled_face(sample)))
    return {unit for unit in units if unit}


def _recipes(sources: Sequence[File], small: bool) -> dict[str, Recipe]:
    given = {recipe.method: recipe for recipe in map(read_recipe, map(Path, sources))}
    if len(given) < len(sources) or not given.keys() <= set(LEARNT):
        raise InputError(f"give at most one recipe for each of: {', '.join(LEARNT)}")
    if any(recipe.manifest for recipe in given.values()):
        raise InputError("in a study, --train names the data: take `manifest` out of the recipe")
    if small:
        given.setdefault("cmfl", read_recipe("cmfl-small"))
    return {
        method: (given.get(method) or read_recipe(method)).model_copy(update={"name": method})
        for method in LEARNT
    }


def _holds(scores: Path, detectors: Sequence[DetectorName]) -> bool:
    models = {load_detector(name).model for name in detectors}
    return scores.exists() and {rows.model for rows in read_scores(scores)} == models


def _write_list(path: Path, samples: Sequence[Sample], without: Collection[str] = ()) -> Path:
    """A manifest of `samples` in another folder, which still says where they came from."""
    sources = sources_of_samples(samples)
    origin = {
        "dataset": "; ".join(source.name for source in sources),
        "licence": "; ".join(source.licence for source in sources),
    }
    rows = []
    for sample in samples:
        files = {name: file for name in FILE_COLUMNS if (file := sample.file(name))}
        moved = {name: relative(f.resolve(), path.parent.resolve()) for name, f in files.items()}
        rows.append(origin | dict(sample.columns) | moved)
    columns = dict.fromkeys([*samples[0].columns, *origin])
    write_manifest(path, [name for name in columns if name not in without], rows)
    return path
