"""Linear boundaries in StyleGAN's W space, after InterFaceGAN (Shen et al.)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from faceproof.synth.sources.generator import generator
from faceproof.types import Floats

BOUNDARIES_FILE = Path(__file__).with_name("boundaries.npz")
# Age is in years; sex runs from -1, female, to 1, male; skin tone from 0, light, to 3, dark.
# `attributes.measure` defines the others.
ATTRIBUTES = ("age", "sex", "skin_tone", "yaw", "pitch", "smile", "illumination")
NEUTRAL = {"yaw": 0.0, "pitch": 0.0, "smile": 0.58, "illumination": 0.0}
# Every run of 18 people has each of these once. None is a child.
KINDS = tuple(product((28, 42, 56), (-1, 1), (0.0, 1.2, 2.6)))
KIND_TOLERANCE = (8, 0.5, 0.5)
CANDIDATES = 256


@dataclass(frozen=True, eq=False)
class Boundaries:
    """One row for each of `ATTRIBUTES`.

    `normals` and `offsets` estimate the attribute from a style. A step along its row of
    `directions` raises that estimate by one and leaves the other estimates as they are.
    """

    normals: Floats
    offsets: Floats
    directions: Floats

    def estimate(self, style: Floats) -> dict[str, float]:
        return dict(zip(ATTRIBUTES, (self.normals @ style + self.offsets).tolist(), strict=True))

    def shifted(self, style: Floats, changes: Mapping[str, float]) -> Floats:
        return style + np.array([changes.get(name, 0) for name in ATTRIBUTES]) @ self.directions

    def moved_to(self, style: Floats, targets: Mapping[str, float]) -> Floats:
        now = self.estimate(style)
        return self.shifted(style, {name: value - now[name] for name, value in targets.items()})


@cache
def boundaries() -> Boundaries:
    with np.load(BOUNDARIES_FILE) as arrays:
        return Boundaries(**arrays)


def person_name(seed: int, number: int) -> str:
    return f"{seed}-p{number}"


def person_style(seed: int, number: int) -> Floats:
    """The neutral style of a person: of many random faces, the nearest to their kind.

    Most of the generator's faces are young and light, so an edit covers what distance is left.
    """
    run, place = divmod(number, len(KINDS))
    kind = KINDS[np.random.default_rng([seed, run]).permutation(len(KINDS))[place]]
    styles = np.stack([generator().style(seed, number * CANDIDATES + n) for n in range(CANDIDATES)])
    fitted = boundaries()
    estimates = (styles @ fitted.normals.T + fitted.offsets)[:, : len(kind)]
    misfit = np.linalg.norm((estimates - kind) / KIND_TOLERANCE, axis=1)
    return fitted.moved_to(
        styles[misfit.argmin()], dict(zip(ATTRIBUTES, kind, strict=False)) | NEUTRAL
    )
