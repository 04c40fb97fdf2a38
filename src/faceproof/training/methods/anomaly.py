"""The T-shirt paper's anomaly detector, and its fusion with depth variance."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from sklearn.svm import OneClassSVM
from torch import Tensor, nn

from faceproof.detectors.papers.depth_variance import FLAT_BELOW_MM
from faceproof.detectors.papers.tfpa_inputs import GREY_LEVELS, MILLIMETRES
from faceproof.errors import InputError
from faceproof.training.cache import CachedSet
from faceproof.training.methods.vit import BackboneOptions, FrozenBackboneMethod, LinearHead
from faceproof.types import Mode

log = logging.getLogger(__name__)

# From a plane to a turned head: what depth variance is scaled by where no samples can say.
DEVIATION_RANGE_MM = (0.0, 30.0)


class SvmOptions(BackboneOptions):
    # The share of training samples left outside the boundary. The paper gives none.
    nu: float = Field(0.5, gt=0, lt=1)


class AnomalyMethod(FrozenBackboneMethod):
    runner = "anomaly"
    option_names = SvmOptions

    def fit(self, train: CachedSet, validation: CachedSet, work: Path) -> nn.Module:
        bonafide = train.arrays["features"][train.rows[train.labels == 0]]
        svm = OneClassSVM(kernel="linear", nu=self.options.nu).fit(bonafide)
        # The solver's scale grows with the samples. This makes the score a distance.
        scale = -1 / np.linalg.norm(svm.coef_)
        head = LinearHead(bonafide.shape[1])
        weights = {"weight": svm.coef_ * scale, "bias": svm.intercept_ * scale}
        head.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return head


class ScoreFusion(nn.Module):
    """Gives the fused score, then the anomaly score. `fit_ranges` comes first."""

    def __init__(self, anomaly: nn.Module) -> None:
        super().__init__()
        self.anomaly = anomaly

    def parts(self, features: Tensor, deviation: Tensor) -> Tensor:
        return torch.stack([self.anomaly(features)[0], -deviation], dim=1)

    def fit_ranges(self, features: Tensor, deviation: Tensor) -> None:
        self.lowest, self.highest = self.parts(features, deviation).detach().aminmax(dim=0)
        if not (self.lowest < self.highest).all():
            raise InputError("the training samples' scores have no range: add other samples")

    def forward(self, features: Tensor, deviation: Tensor) -> tuple[Tensor, ...]:
        parts = self.parts(features, deviation)
        # Unclipped, one wild depth value could outvote the anomaly score.
        scaled = ((parts - self.lowest) / (self.highest - self.lowest)).clamp(0, 1)
        return scaled.mean(dim=1), parts[:, 0]


class FusionMethod(AnomalyMethod):
    runner = "dv-ad-fusion"
    inputs = ("features", "deviation")
    modes = (Mode.DEPTH,)

    def fit(self, train: CachedSet, validation: CachedSet, work: Path) -> nn.Module:
        # The SVM also learns from bona fide samples that have no depth.
        fusion = ScoreFusion(super().fit(train, validation, work))
        if np.isfinite(train.arrays["deviation"][train.rows]).any():
            units = _keep_those_with_depth(train) | _keep_those_with_depth(validation)
            if len(units) > 1:
                raise InputError("the samples mix depth in millimetres and in grey levels: use one")
            self.unit, deviations = units.pop(), train.arrays["deviation"][train.rows]
        else:
            log.info("No training sample has depth with a unit: the model will take millimetres")
            self.unit, deviations = MILLIMETRES, np.resize(DEVIATION_RANGE_MM, len(train))
            # So the threshold is the mean of the anomaly score's and `depth-variance`'s own.
            shape = validation.arrays["deviation"].shape
            validation.arrays["deviation"] = np.full(shape, FLAT_BELOW_MM, np.float32)
        features = train.arrays["features"][train.rows]
        fusion.fit_ranges(torch.tensor(features), torch.tensor(deviations, dtype=torch.float32))
        self.ranges = torch.stack([fusion.lowest, fusion.highest], dim=1).tolist()
        return fusion

    @property
    def preprocessing(self) -> dict[str, Any]:
        ranges = dict(zip(("anomaly", "depth-variance"), self.ranges, strict=True))
        return super().preprocessing | {"depth_unit": self.unit, "ranges": ranges}


def _keep_those_with_depth(samples: CachedSet) -> set[str]:
    """Narrow `samples` in place, as the trainer sets thresholds on them; return their units."""
    usable = np.isfinite(samples.arrays["deviation"][samples.rows])
    if not (usable & (samples.labels == 0)).any():
        raise InputError("dv-ad-fusion needs bona fide samples with depth, to train and validate")
    if not usable.all():
        log.warning("%d of %d samples have no depth over the face", (~usable).sum(), len(usable))
    samples.rows, samples.labels = samples.rows[usable], samples.labels[usable]
    return {GREY_LEVELS if grey else MILLIMETRES for grey in samples.arrays["grey"][samples.rows]}
