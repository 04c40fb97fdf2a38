"""A trained network as an ONNX file, checked against torch, and its thresholds."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from loky import cpu_count
from safetensors.torch import save
from torch import nn

from faceproof.errors import ModelError
from faceproof.metrics.rates import threshold_at_bpcer
from faceproof.models.conversion import write_onnx
from faceproof.models.runtime import OnnxModel
from faceproof.models.threads import thread_count
from faceproof.training.cache import CachedSet
from faceproof.training.method import Method
from faceproof.types import Floats, Mode

MODEL_FILE, WEIGHTS_FILE = "model.onnx", "weights.safetensors"
COMPARED_SAMPLES = 5
TOLERANCE = 1e-3
# A threshold is set on as many bona fide samples as put this many over it.
FALSE_ALARMS_SEEN = 50


def export_onnx(network: nn.Module, method: Method, validation: CachedSet, path: Path) -> float:
    """Write the file; return how far its scores are from torch's, before `finish_export`."""
    example = validation.__getitems__([0, len(validation) - 1])
    write_onnx(network, {name: example[name] for name in method.inputs}, path)
    rows = _spread(np.arange(len(validation)), COMPARED_SAMPLES)
    batch = validation.__getitems__(rows)
    with torch.no_grad():
        outputs = network(*(torch.from_numpy(batch[name]) for name in method.inputs))
    expected = np.column_stack(outputs[: len(method.modes)])
    exported = exported_scores(path, method, validation, rows)
    gap = float(abs(exported - expected).max())
    if not gap <= TOLERANCE * max(1, abs(expected).max()):
        raise ModelError(f"the exported network's scores differ from torch's by up to {gap:.3g}")
    method.finish_export(path, validation)
    return gap


def export_weights(network: nn.Module, path: Path) -> None:
    """Write the weights at half precision, and round the network's own to match."""
    weights = {
        name: (values.half() if values.is_floating_point() else values).contiguous()
        for name, values in network.state_dict().items()
    }
    network.load_state_dict(weights)
    path.write_bytes(save(weights))


def thresholds_on(validation: CachedSet, method: Method, path: Path) -> dict[Mode, float]:
    """For each mode, the lowest threshold at which the exported file meets the target BPCER."""
    target = method.recipe.target_bpcer
    rows = _spread(np.flatnonzero(validation.labels == 0), math.ceil(FALSE_ALARMS_SEEN / target))
    scores = exported_scores(path, method, validation, rows)
    return {mode: threshold_at_bpcer(scores[:, i], target) for i, mode in enumerate(method.modes)}


def _spread(rows: np.ndarray, most: int) -> list[int]:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)].tolist()


def exported_scores(path: Path, method: Method, samples: CachedSet, rows: list[int]) -> Floats:
    """A row a sample and a column a mode. Samples go in one by one, as a detector feeds them."""
    model = OnnxModel(path)

    def score(row: int) -> Floats:
        batch = samples.__getitems__([row])
        return np.concatenate(model(*(batch[name] for name in method.inputs))[: len(method.modes)])

    with ThreadPoolExecutor(max(1, cpu_count() // thread_count())) as threads:
        return np.array(list(threads.map(score, rows)), float)
