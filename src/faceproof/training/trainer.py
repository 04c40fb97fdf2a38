"""`faceproof.train`: from a recipe to a model folder."""

import inspect
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from faceproof.arguments import as_paths
from faceproof.errors import InputError, require_extra
from faceproof.files import replacing
from faceproof.models.folder import CARD_NAME, ModelCard, fingerprint
from faceproof.models.store import sha256
from faceproof.synth.morph_sets.build import morphs
from faceproof.training.recipe import Recipe, read_recipe

MODEL_FILE, WEIGHTS_FILE = "model.onnx", "weights.safetensors"


def train(
    recipe: Recipe | Path | str,
    output: Path | str,
    *,
    manifest: Path | str | None = None,
    sources: Sequence[Path | str] = (),
    held_out: Sequence[Path | str] = (),
    rooms: Sequence[Path | str] = (),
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
    from faceproof.training.data import cached_data, streamed_data
    from faceproof.training.export import export_onnx, export_weights, thresholds_on
    from faceproof.training.method import method_for

    recipe = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
    recipe = recipe.with_optimisation(epochs=epochs, max_minutes=max_minutes, devices=devices)
    output = Path(output)
    if (output / CARD_NAME).exists() or output.is_file():
        raise InputError(f"{output} already holds a model, or is a file: use a new folder")
    scratch = Path(work) if work else output / ".work"
    manifest = manifest or recipe.manifest
    if manifest and (sources or held_out or rooms or samples or faces is not None):
        raise InputError("a manifest is trained on as it is: give it or faces to morph, not both")
    synth = None if manifest else _synth_settings(recipe, faces, bool(sources))
    synth = (synth or {}) | {"samples": samples} if samples else synth
    recipe = recipe.model_copy(update={"synth": synth})
    method = method_for(recipe)
    if rooms and recipe.method != "selfie":
        raise InputError(f"photos of rooms are for simulating selfies, not for {recipe.name}")
    folders = {"sources": sources, "held_out": held_out, "rooms": rooms}
    given = {name: as_paths(paths) for name, paths in folders.items() if paths}
    making = {"seed": recipe.seed, **(synth or {}), **given, "workers": workers}
    if synth and recipe.optimisation.fresh:
        data = streamed_data(method, making, scratch, workers)
    else:
        data = cached_data(method, manifest or morphs(scratch / "set", **making), scratch, workers)
    validation = data.validation

    settings = recipe.for_card()
    run = (
        scratch / "runs" / fingerprint([settings, data.key, recipe.start and sha256(recipe.start)])
    )
    run.mkdir(parents=True, exist_ok=True)
    with FileLock(run / ".lock"):
        network = method.fit(data.training, validation, run)
    files = [MODEL_FILE]
    if method.keeps_weights:
        files.append(WEIGHTS_FILE)
        with replacing(output / WEIGHTS_FILE) as temporary:
            export_weights(network, temporary)
    with replacing(output / MODEL_FILE) as temporary:
        export_error = export_onnx(network, method, validation, temporary)
    if (run / CURVE_TABLE).exists():
        for name in (CURVE_TABLE, CURVE_PICTURE):
            shutil.copy(run / name, output)
    card = ModelCard(
        name=recipe.name,
        family=method.family,
        runner=method.runner,
        files={name: sha256(output / name) for name in files},
        preprocessing=method.preprocessing,
        thresholds=thresholds_on(validation, method, output / MODEL_FILE),
        recipe=settings,
        training_data=data.sources,
        notes={
            "training_samples": data.size,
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
