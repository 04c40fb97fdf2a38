"""Refits the packaged boundaries: `python -m faceproof.synth.latent.fitting FACES_FOLDER`.

`model_labels.csv` has the apparent age, sex and skin tone of the first 600 faces of
`synth faces --seed 0`, as a vision-language model read them from contact sheets. Skin tone is not
taken from the pixels, whose lightness tells more of the exposure. The rest is measured here.
"""

import csv
from dataclasses import asdict
from pathlib import Path

import numpy as np
import typer
from sklearn.linear_model import RidgeCV

from faceproof.datasets.manifest import read_manifest
from faceproof.datasets.provenance import SetDescription
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.synth.latent.boundaries import ATTRIBUTES, BOUNDARIES_FILE, Boundaries
from faceproof.synth.sources.attributes import measure
from faceproof.synth.sources.generator import DEFAULT_TRUNCATION, generator
from faceproof.synth.writer import MANIFEST_NAME
from faceproof.types import Floats

LABELS_FILE = Path(__file__).with_name("model_labels.csv")
LABELLED_SET = {"set": "faces", "seed": 0, "truncation": DEFAULT_TRUNCATION}
SEXES = {"female": -1, "unclear": 0, "male": 1}


def fit_boundaries(styles: Floats, labels: Floats) -> tuple[Boundaries, Floats]:
    """The boundaries, and the share of each label's variance they explain, leaving one out."""
    ridge = RidgeCV(np.logspace(-2, 4, 25), alpha_per_target=True).fit(styles, labels)
    # A step along the bare normal leaves the region of real styles, and the picture follows by
    # only two thirds. Weighting it by the styles' covariance keeps the edit true to its size.
    along_styles = ridge.coef_ @ np.cov(styles.T)
    directions = np.linalg.solve(along_styles @ ridge.coef_.T, along_styles)
    parts = (part.astype(np.float32) for part in (ridge.coef_, ridge.intercept_, directions))
    return Boundaries(*parts), 1 + ridge.best_score_ / labels.var(axis=0)


def main(faces: Path, output: Path = BOUNDARIES_FILE) -> None:
    """FACES is the folder of `faceproof synth faces --seed 0 --count 600`."""
    with LABELS_FILE.open(newline="") as file:
        rows = list(csv.DictReader(file))
    samples = read_manifest(faces / MANIFEST_NAME)
    if SetDescription.read(faces).settings != LABELLED_SET or len(samples) < len(rows):
        raise typer.BadParameter(f"the labels are for `synth faces --seed 0 --count {len(rows)}`")
    styles, labels = [], []
    for row in rows:
        index = int(row["face"])
        rgb = read_image(samples[index].path)
        for face in find_faces(rgb)[:1]:
            values = measure(rgb, face) | {"sex": SEXES[row["sex"]]}
            values |= {name: float(row[name]) for name in ("age", "skin_tone")}
            styles.append(generator().style(0, index))
            labels.append([values[name] for name in ATTRIBUTES])
    fitted, explained = fit_boundaries(np.array(styles, float), np.array(labels))
    np.savez(output, **asdict(fitted))
    print(f"| Attribute | R², leaving one of {len(labels)} out |\n|---|---|")
    for name, share in zip(ATTRIBUTES, explained, strict=True):
        print(f"| `{name}` | {share:.2f} |")


if __name__ == "__main__":
    typer.run(main)
