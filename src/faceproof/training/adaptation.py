"""Training that goes on from a model, and what it changed on the people who were set aside."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from faceproof.errors import InputError
from faceproof.metrics.rates import eer
from faceproof.models.folder import ModelFolder
from faceproof.training.cache import CachedSet
from faceproof.training.export import MODEL_FILE, WEIGHTS_FILE, exported_scores
from faceproof.training.method import Method
from faceproof.training.recipe import Recipe
from faceproof.types import Mode

log = logging.getLogger(__name__)

MEASURES = {"eer": "EER", "flagged": "honest photos flagged", "missed": "attacks missed"}


def going_on_from(recipe: Recipe, start: ModelFolder) -> Recipe:
    """`recipe` with the network and weights of `start`, and with its `adaptation` in force."""
    if WEIGHTS_FILE not in start.card.files or start.card.recipe.get("method") != recipe.method:
        raise InputError(
            f"{recipe.name} cannot go on from {start.card.name}: that needs a model of the method "
            f"{recipe.method} with a {WEIGHTS_FILE}"
        )
    options = start.card.recipe.get("options", {}) | {"pretrained": False}
    options.pop("weights", None)
    if recipe.adaptation:
        changes = {"name": f"{recipe.name}-adapted", "adaptation": None, **dict(recipe.adaptation)}
        recipe = recipe.model_copy(update=changes)
    changes = {"options": options | recipe.options, "start": start.path / WEIGHTS_FILE}
    return recipe.model_copy(update=changes)


def before_and_after(
    start: ModelFolder,
    output: Path,
    thresholds: dict[Mode, float],
    method: Method,
    validation: CachedSet,
) -> dict[str, Any]:
    """Both models' error rates on `validation`, each at its own threshold. They are logged too."""
    mode, rows = method.modes[0], list(range(len(validation)))

    def rates(folder: Path, threshold: float) -> dict[str, float]:
        scores = exported_scores(folder / MODEL_FILE, method, validation, rows)[:, 0]
        honest, attacks = scores[validation.labels == 0], scores[validation.labels == 1]
        values = eer(honest, attacks), np.mean(honest >= threshold), np.mean(attacks < threshold)
        return dict(zip(MEASURES, map(float, values), strict=True))

    before, after = rates(start.path, start.card.thresholds[mode]), rates(output, thresholds[mode])
    log.info("On %d pictures of the people who were set aside, before and after:", len(rows))
    for name, title in MEASURES.items():
        log.info("  %-22s %5.1f%% -> %5.1f%%", title, 100 * before[name], 100 * after[name])
    worse = after["eer"] > before["eer"]
    if worse:
        log.warning(
            "The new model is worse than %s on those people: keep that one", start.card.name
        )
    return {"before": before, "after": after, "worse": worse}
