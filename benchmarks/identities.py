"""Measures that each variation of `synth identities` moves its attribute and keeps the person.

    faceproof synth identities --count 12 -o people
    FACEPROOF_TEST_DATA=... python benchmarks/identities.py people

Age is read by a ridge regression on the matcher's embeddings, fitted to the ages in the prompts of
Stable Diffusion 3 portraits. It shares no picture and no label with the boundaries.
"""

import argparse
import csv
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV

from faceproof.datasets.manifest import read_manifest
from faceproof.faces.matching.dlib_resnet import SAME_PERSON_DISTANCE, dlib_resnet
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.synth.identity_set import VARIATIONS
from faceproof.synth.sources.attributes import measure
from faceproof.types import Floats


def look(path: Path) -> tuple[Floats, dict[str, float]]:
    rgb = read_image(path)
    face = find_faces(rgb)[0]
    return dlib_resnet().embed(rgb, face), measure(rgb, face)


def age_reader(test_data: Path) -> RidgeCV:
    folder = test_data / "synthetic" / "sd3"
    # The wearers of the composited T-shirt set stay out of all training.
    wearers = {s.path.stem[:3] for s in read_manifest(test_data / "tshirts" / "manifest.csv")}
    with (folder / "ages.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["path"][:3] not in wearers]
    ages = [float(row["prompted_age"]) for row in rows]
    reader = RidgeCV(np.logspace(-3, 1, 9)).fit([look(folder / r["path"])[0] for r in rows], ages)
    error = np.sqrt(-reader.best_score_)
    print(f"Age reader: {len(rows)} portraits, RMS error {error:.1f} years, leaving one out.\n")
    return reader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    reader = age_reader(Path(os.environ["FACEPROOF_TEST_DATA"]))
    vectors, values = defaultdict(list), defaultdict(list)
    for sample in read_manifest(parser.parse_args().folder / "manifest.csv"):
        vector, measured = look(sample.path)
        vectors[sample.get("variation")].append(vector)
        values[sample.get("variation")].append(measured | {"age": reader.predict([vector])[0]})

    neutral = np.array(vectors["neutral"])
    print("| Variation | Asked | Measured, mean | Right way | Distance, mean / largest | Match |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, changes in VARIATIONS.items():
        for attribute, asked in changes.items():
            pairs = zip(values[name], values["neutral"], strict=True)
            moved = np.array([after[attribute] - before[attribute] for after, before in pairs])
            apart = np.linalg.norm(vectors[name] - neutral, axis=1)
            print(
                f"| `{name}` | {asked:+g} | {moved.mean():+.3g} "
                f"| {(moved * asked > 0).sum()}/{len(moved)} "
                f"| {apart.mean():.2f} / {apart.max():.2f} "
                f"| {(apart < SAME_PERSON_DISTANCE).sum()}/{len(apart)} |"
            )
    others = np.linalg.norm(neutral[:, None] - neutral, axis=2)[np.triu_indices(len(neutral), 1)]
    print(
        f"\nDifferent people: mean distance {others.mean():.2f}; "
        f"{(others < SAME_PERSON_DISTANCE).sum()} of {len(others)} pairs match."
    )


if __name__ == "__main__":
    main()
