"""Learns the reference check's likeness from generated people: python -m tools.fit_likeness WORK.

Each person has a document photo, a reference from another sitting, and a morph with a look-alike.
Needs the `synth` extra. A killed run resumes.
"""

import json
import sys
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from faceproof.detectors.identity import descriptor
from faceproof.detectors.morph.differential import LIKENESS_FILE, Likeness
from faceproof.faces.crop import crop
from faceproof.faces.scene import find_faces
from faceproof.jobs import ordered_map
from faceproof.metrics import eer
from faceproof.synth.latent.boundaries import boundaries
from faceproof.synth.morph_sets.varied import attacks
from faceproof.synth.morph_sets.varied.families import FAMILY_SIZE, sitter_style
from faceproof.synth.morph_sets.varied.nuisance import finish
from faceproof.synth.morph_sets.varied.shot import Shot
from faceproof.synth.morph_sets.varied.studio import frame
from faceproof.synth.sources.generator import generator
from faceproof.types import Floats

SEED, COUPLES, SIZE = 14, 300, 400
# The spread of each attribute between two sittings, in the units of `boundaries`.
SITTINGS = {"age": 6, "yaw": 7, "pitch": 5, "smile": 0.06, "illumination": 8}
# The share of a stranger's style that stands in for new hair, weight and glasses.
DRIFT = 0.15


def photographed(rng: Generator, style: Floats) -> Shot:
    rgb = generator().render(style, rng.integers(2**31, size=1).tolist())
    faces = find_faces(rgb)
    if not faces:
        raise LookupError
    region, points = frame(rng, faces[0], SIZE)
    return Shot(crop(rgb, region, SIZE), points)


def later(rng: Generator, style: Floats) -> Floats:
    stranger = generator().style(SEED + 1, int(rng.integers(2**31)), 1) - generator().mean_style
    changes = {name: rng.normal(0, spread) for name, spread in SITTINGS.items()}
    changes["smile"] = abs(changes["smile"])
    return boundaries().shifted(style + rng.uniform(0, DRIFT) * stranger, changes)


def described(rng: Generator, shot: Shot) -> Floats:
    rgb = finish(rng, shot, int(rng.uniform(0.6, 1) * SIZE)).opened().rgb
    faces = find_faces(rgb)
    if not faces:
        raise LookupError
    return descriptor(rgb, faces[0])


def couple(folder: Path, number: int) -> Floats | None:
    """Descriptors as photo, reference and morph by the two people, or None without a face."""
    path = folder / f"{number}.npy"
    if not path.exists():
        rng = np.random.default_rng([SEED, number])
        styles = [sitter_style(SEED, FAMILY_SIZE * number + member) for member in (0, 1)]
        if number % 2:  # half the accomplices are no kin, only of one age, sex and skin tone
            looks = boundaries().estimate(styles[0])
            styles[1] = boundaries().moved_to(sitter_style(SEED + 2, FAMILY_SIZE * number), looks)
        try:
            photos = [photographed(rng, style) for style in styles]
            references = [photographed(rng, later(rng, style)) for style in styles]
            morphs = [attacks.TRAINING["spliced-ramp"][1](rng, *photos[::way]) for way in (1, -1)]
            shots = (photos, references, morphs)
            np.save(path, [[described(rng, shot) for shot in part] for part in shots])
        except LookupError:
            return None
    return np.load(path)


def main(work: str) -> None:
    Path(work).mkdir(parents=True, exist_ok=True)
    make = partial(couple, Path(work))
    found = ordered_map(make, range(COUPLES), total=COUPLES, description="couples")
    photos, references, morphs = np.stack([each for each in found if each is not None], axis=1)
    typical = np.mean([photos, references], axis=(0, 1, 2), dtype=float)
    # A morph is held against the reference of either of its people.
    pairs = [(photos, references), (morphs, references), (morphs, references[:, ::-1])]
    features = [
        astuple(Likeness.between(photo, reference, typical))
        for shown, trusted in pairs
        for photo, reference in zip(np.vstack(shown), np.vstack(trusted), strict=True)
    ]
    is_morph = np.arange(len(features)) >= len(features) // 3
    fitted = LogisticRegression(C=100, class_weight="balanced").fit(features, is_morph)
    terms = {"weights": fitted.coef_[0], "bias": fitted.intercept_[0], "typical_face": typical}
    LIKENESS_FILE.write_text(json.dumps({k: v.round(4).tolist() for k, v in terms.items()}) + "\n")
    scores = fitted.decision_function(features)
    print(f"{len(photos)} couples; EER {eer(scores[~is_morph], scores[is_morph]):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
