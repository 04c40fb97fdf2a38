"""`faceproof.train`: from a recipe to a model folder."""

import inspect
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from faceproof.datasets.manifest import read_manifest
from faceproof.datasets.provenance import sources_of_samples
from faceproof.errors import InputError, require_extra
from faceproof.files import replacing
from faceproof.models.folder import CARD_NAME, ModelCard, fingerprint
from faceproof.models.store import sha256
from faceproof.synth.morph_sets.build import morphs
from faceproof.training.cache import cache_samples
from faceproof.training.recipe import Recipe, read_recipe

log = logging.getLogger(__name__)

MODEL_FILE = "model.onnx"


def train(
    recipe: Recipe | Path | str,
    output: Path | str,
    *,
    manifest: Path | str | None = None,
    sources: Sequence[Path | str] = (),
    held_out: Sequence[Path | str] = (),
    faces: int | None = None,
    samples: int | None = None,
    epochs: int | None = None,
    max_minutes: float | None = None,
    devices: int | None = None,
    work: Path | str | None = None,
    workers: int | None = None,
) -> Path:
    """Train on the `train` split, choose on `val`, and never read `test`. A killed run resumes.

    `manifest` replaces the recipe's data; `sources`, `held_out`, `faces` and `samples` go to its
    `synth` step. Crops and checkpoints go to `work`; by default to a folder in `output` that is
    removed after.
    """
    require_extra("train", "torch", "timm", "lightning", "onnx", "scipy")
    from faceproof.training.curves import CURVE_PICTURE, CURVE_TABLE
    from faceproof.training.export import export_onnx, thresholds_on
    from faceproof.training.method import method_for
    from faceproof.training.splits import require_classes, training_and_validation

    recipe = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
    recipe = recipe.with_optimisation(epochs=epochs, max_minutes=max_minutes, devices=devices)
    output = Path(output)
    if (output / CARD_NAME).exists() or output.is_file():
        raise InputError(f"{output} already holds a model, or is a file: use a new folder")
    scratch = Path(work) if work else output / ".work"
    manifest = manifest or recipe.manifest
    if manifest and (sources or held_out or samples or faces is not None):
        raise InputError("a manifest is trained on as it is: give it or faces to morph, not both")
    synth = None if manifest else _synth_settings(recipe, faces, bool(sources))
    synth = (synth or {}) | {"samples": samples} if samples else synth
    recipe = recipe.model_copy(update={"synth": synth})
    method = method_for(recipe)
    if not manifest:
        folders = {"sources": sources, "held_out": held_out}
        given = {name: paths for name, paths in folders.items() if paths}
        settings = {"seed": recipe.seed, **(synth or {}), **given, "workers": workers}
        manifest = morphs(scratch / "set", **settings)

    parts = training_and_validation(read_manifest(manifest), recipe.seed, method.needs_attacks)
    log.info("Preparing %d training and %d validation samples", *map(len, parts))
    training, validation = (
        cache_samples(samples, method.preparer, scratch / "crops", workers) for samples in parts
    )
    require_classes(training.labels, "training", method.needs_attacks)
    require_classes(validation.labels, "validation", method.needs_attacks)

    settings = recipe.for_card()
    run = scratch / "runs" / fingerprint([settings, training.folder.name, validation.folder.name])
    run.mkdir(parents=True, exist_ok=True)
    with FileLock(run / ".lock"):
        network = method.fit(training, validation, run)
    with replacing(output / MODEL_FILE) as temporary:
        export_error = export_onnx(network, method, validation, temporary)
    if (run / CURVE_TABLE).exists():
        for name in (CURVE_TABLE, CURVE_PICTURE):
            shutil.copy(run / name, output)
    card = ModelCard(
        name=recipe.name,
        family=method.family,
        runner=method.runner,
        files={MODEL_FILE: sha256(output / MODEL_FILE)},
        preprocessing=method.preprocessing,
        thresholds=thresholds_on(validation, method, output / MODEL_FILE),
        recipe=settings,
        training_data=sources_of_samples(parts[0] + parts[1]),
        notes={
            "training_samples": len(training),
            "validation_samples": len(validation),
            "export_error": export_error,
        },
    )
    with replacing(output / CARD_NAME) as temporary:
        temporary.write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
    if not work:
        shutil.rmtree(scratch)
    return output


def _synth_settings(recipe: Recipe, faces: int | None, has_sources: bool) -> dict[str, Any]:
    if recipe.synth is None:
        raise InputError(f"the recipe {recipe.name} names no data: give a manifest")
    if unknown := recipe.synth.keys() - inspect.signature(morphs).parameters.keys():
        raise InputError(f"{recipe.name}: `synth morphs` has no setting {', '.join(unknown)}")
    # In the paper's protocol, the user's faces replace those that the recipe would generate.
    if faces is not None or (has_sources and recipe.synth.get("protocol", "smdd") == "smdd"):
        return recipe.synth | {"faces": faces}
    return recipe.synth
