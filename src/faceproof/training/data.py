"""What a method learns from and is validated on: a manifest's samples, or fresh draws."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.datasets.provenance import sources_of_samples
from faceproof.errors import InputError
from faceproof.models.folder import TrainingData
from faceproof.training.cache import CachedSet, cache_samples
from faceproof.training.method import Method
from faceproof.training.splits import require_classes, training_and_validation
from faceproof.training.stream import StreamedSet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedData:
    """`size` counts an epoch's training samples, and `key` changes whenever any sample does."""

    training: CachedSet | StreamedSet
    validation: CachedSet
    size: int
    key: list[str]
    sources: list[TrainingData]


def cached_data(
    method: Method, manifest: Path | str, work: Path, workers: int | None
) -> PreparedData:
    samples = read_manifest(manifest)
    parts = training_and_validation(samples, method.recipe.seed, method.needs_attacks)
    log.info("Preparing %d training and %d validation samples", *map(len, parts))
    training = _cached(method, parts[0], "training", work, workers)
    validation = _cached(method, parts[1], "validation", work, workers)
    key = [training.folder.name, validation.folder.name]
    sources = sources_of_samples(parts[0] + parts[1])
    return PreparedData(training, validation, len(training), key, sources)


def streamed_data(
    method: Method, settings: dict[str, Any], work: Path, workers: int | None
) -> PreparedData:
    """`settings` are the recipe's `synth` section, with the seed and the user's folders."""
    optimisation, size = method.recipe.optimisation, settings.get("samples")
    fresh = min(optimisation.fresh or 1, optimisation.batch_size, optimisation.memory)
    if not size:
        raise InputError(f"{method.recipe.name}: `fresh` needs the number of samples")
    draw, manifest = method.stream(work / "set", settings)
    samples = read_manifest(manifest)
    validation = _cached(method, samples, "validation", work, workers)
    training = StreamedSet(draw, size, fresh)
    key = [validation.folder.name]
    return PreparedData(training, validation, size, key, sources_of_samples(samples))


def _cached(
    method: Method, samples: list[Sample], part: str, work: Path, workers: int | None
) -> CachedSet:
    cached = cache_samples(samples, method.preparer, work / "crops", workers)
    require_classes(cached.labels, part, method.needs_attacks)
    return cached
