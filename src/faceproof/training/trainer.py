"""`faceproof.train`: from a recipe to a model folder."""

import inspect
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from faceproof.arguments import File, OneOrMany, as_paths
from faceproof.detectors.registry import model_folder
from faceproof.errors import InputError, require_extra
from faceproof.jobs import fingerprint
from faceproof.models.folder import CARD_NAME, ModelFolder
from faceproof.synth.morph_sets.build import morphs
from faceproof.training.recipe import Recipe, read_recipe


def train(
    recipe: Recipe | Path | str,
    output: Path | str,
    *,
    start: Path | str | None = None,
    manifest: Path | str | None = None,
    sources: OneOrMany[File] = (),
    held_out: OneOrMany[File] = (),
    rooms: OneOrMany[File] = (),
    faces: int | None = None,
    samples: int | None = None,
    epochs: int | None = None,
    max_minutes: float | None = None,
    devices: int | None = None,
    work: Path | str | None = None,
    workers: int | None = None,
) -> Path:
    """Train on the `train` split, choose on `val`, and never read `test`. A killed run resumes.

    Args:
        recipe: A TOML file, or the name of a packaged one.
        output: A new folder for the model.
        start: A model's name or folder to go on from. Its error rates before and after are
            logged, and kept in the card's notes.
        manifest: Samples to train on, in place of the recipe's data.
        sources: Folders of honest faces for the recipe's `synth` step.
        held_out: The same, for validation only.
        rooms: A folder of pictures of places, for the backgrounds of `synth selfies`.
        faces: How many faces that step generates.
        samples: How many samples it makes.
        epochs: In place of the recipe's.
        max_minutes: The descent ends after this long.
        devices: GPUs to use.
        work: Where crops and checkpoints are kept. By default they are removed at the end.
        workers: Processes that prepare samples; by default one a core.

    Example:
        >>> folder = faceproof.train("morph", "site-morph", start="morph", sources=["photos"])
    """
    require_extra("train", "torch", "timm", "lightning", "onnx", "scipy")
    from faceproof.training.adaptation import going_on_from
    from faceproof.training.data import cached_data, streamed_data
    from faceproof.training.method import method_for
    from faceproof.training.model_folder import write_model_folder

    recipe = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
    earlier = ModelFolder.open(model_folder(start)) if start else None
    recipe = going_on_from(recipe, earlier) if earlier else recipe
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

    identity = [recipe.for_card(), data.key, earlier and earlier.card.model_hash]
    run = scratch / "runs" / fingerprint(identity)
    run.mkdir(parents=True, exist_ok=True)
    with FileLock(run / ".lock"):
        network = method.fit(data.training, data.validation, run)
    write_model_folder(output, network, method, data, run, earlier)
    if not work:
        shutil.rmtree(scratch)
    return output


def _synth_settings(recipe: Recipe, faces: int | None, has_sources: bool) -> dict[str, Any]:
    if recipe.synth is None:
        raise InputError(f"the recipe {recipe.name} names no data: give a manifest")
    streamed = ["site"] if recipe.optimisation.fresh else []
    if unknown := recipe.synth.keys() - {*inspect.signature(morphs).parameters, *streamed}:
        raise InputError(f"{recipe.name}: `synth morphs` has no setting {', '.join(unknown)}")
    # In the paper's protocol, the user's faces replace those that the recipe would generate.
    if faces is not None or (has_sources and recipe.synth.get("protocol", "smdd") == "smdd"):
        return recipe.synth | {"faces": faces}
    return recipe.synth
