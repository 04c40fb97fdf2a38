"""The figures of docs/morph-model.md: python benchmarks/morph_card.py WORK_FOLDER [MODEL_DIR].

Needs FACEPROOF_TEST_DATA and FACEPROOF_PUBLIC_DATA.
"""

import os
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import faceproof
from faceproof.datasets.manifest import Sample, read_manifest, write_manifest
from faceproof.detectors.registry import load_detector
from faceproof.faces.scene import find_faces
from faceproof.jobs import ordered_map
from faceproof.media.images import read_image, write_image
from faceproof.synth.morph_sets.varied import effects
from faceproof.synth.morph_sets.varied.nuisance import as_chip, print_and_scan
from faceproof.types import Mode, Verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # for `tools`
from tools.spoilings import HARMLESS

SPECIES = ("opencv", "facemorpher", "template", "spliced", "ubo")
SOURCES = ("london", "studio", "officials", "thai")
VERDICTS = (Verdict.CLEAR, Verdict.ATTACK, Verdict.INCONCLUSIVE)
COLUMNS = ("path", "label", "species", "subject", "subject2", "gender", "ethnicity", "source")


def fitted(rgb, width, height):
    picture = Image.fromarray(rgb)
    picture.thumbnail((width, height), Image.Resampling.LANCZOS)
    return np.asarray(picture)


def as_jpeg(rgb, stem, quality=90):
    write_image(stem.with_suffix(".jpg"), rgb, quality=quality)
    return stem.with_suffix(".jpg")


def degrade(name, rgb, stem, rng):
    if name == "330x425, JPEG 65":
        return as_jpeg(fitted(rgb, 330, 425), stem, 65)
    if name == "413x531, JPEG 2000, 15 kB":
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".jp2").write_bytes(as_chip(fitted(rgb, 413, 531)))
        return stem.with_suffix(".jp2")
    if name == "simulated print and scan":
        return as_jpeg(print_and_scan(rng, fitted(rgb, 600, 772)), stem)
    if name == "noise, sigma 5":
        return as_jpeg(effects.add_noise(rng, fitted(rgb, 600, 772), 5), stem)
    if name == "hair and ears covered":
        return as_jpeg(HARMLESS["head covering"](rgb, find_faces(rgb)[0]), stem)
    return as_jpeg(effects.saturate(rgb, 0), stem)


DEGRADATIONS = (
    "none",
    "330x425, JPEG 65",
    "413x531, JPEG 2000, 15 kB",
    "simulated print and scan",
    "noise, sigma 5",
    "grey",
    "hair and ears covered",
)


def degraded_row(name, folder, numbered: tuple[int, Sample]):
    number, sample = numbered
    path = sample.path
    if name != "none":
        path = degrade(name, read_image(path), folder / str(number), np.random.default_rng(number))
    row = {column: sample.get(column) for column in COLUMNS}
    return row | {"path": path.resolve(), "source": sample.get("source") or "london"}


def scored(name, samples, work, detector):
    folder = work / str(DEGRADATIONS.index(name))
    if not (folder / "manifest.csv").exists():
        make = partial(degraded_row, name, folder)
        rows = ordered_map(make, enumerate(samples), total=len(samples), description=name)
        write_manifest(folder / "manifest.csv", COLUMNS, rows)
    scores = folder / f"{load_detector(detector).model}.csv"
    if not scores.exists():
        faceproof.score(folder / "manifest.csv", scores, detectors=[detector])
    return scores


def percent(rate, interval=None):
    bounds = f" ({100 * interval[0]:.0f} to {100 * interval[1]:.0f})" if interval else ""
    return "-" if rate is None else f"{100 * rate:.1f}{bounds}"


def print_table(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |")
    print()


def print_verdicts(samples, detector):
    """What a user sees: every check, the quality gate included."""
    counts = {}
    for sample in samples:
        group = sample.get("species") or sample.get("source") or "london"
        verdict = faceproof.check(sample.path, detectors=[detector]).verdict
        counts.setdefault(group, Counter())[verdict] += 1
    rows = [[name, n.total(), *(n[verdict] for verdict in VERDICTS)] for name, n in counts.items()]
    print_table(["Photos", "Count", *VERDICTS], rows)


def main(work, detector="morph"):
    data, public = (Path(os.environ[f"FACEPROOF_{name}_DATA"]) for name in ("TEST", "PUBLIC"))
    portraits = read_manifest(data / "portraits" / "manifest.csv")
    samples = read_manifest(data / "morphs" / "manifest.csv")
    samples += [sample for sample in read_manifest(data / "morphs" / "ubo.csv") if sample.is_attack]
    samples += [sample for sample in portraits if sample.get("source") in SOURCES]
    samples += read_manifest(public / "world" / "manifest.csv")
    print_verdicts(samples + read_manifest(public / "others-morphs" / "manifest.csv"), detector)
    threshold = load_detector(detector).thresholds[Mode.COLOUR]

    def measure(scores, source, **options):
        return faceproof.eval(
            scores,
            where={"source": source},
            threshold=threshold,
            non_responses_as_errors=True,
            **options,
        ).results[0]

    def flagged(scores, source):
        rows = [r for r in read_manifest(scores) if r.get("source") == source and not r.is_attack]
        return f"{sum(float(r.get('score') or 1) >= threshold for r in rows)} of {len(rows)}"

    files = {name: scored(name, samples, Path(work), detector) for name in DEGRADATIONS}
    results = {name: measure(scores, "london") for name, scores in files.items()}
    print("EER")
    print_table(
        ["Degradation", *SPECIES],
        [
            [name, *(percent(r.species[s].eer, r.species[s].eer_ci) for s in SPECIES)]
            for name, r in results.items()
        ],
    )
    print(f"At the default threshold, {threshold:.3f}: morphs missed, and bona fide flagged")
    print_table(
        ["Degradation", *SPECIES, *SOURCES],
        [
            [
                name,
                *(percent(r.decision.apcer_by_species[s]) for s in SPECIES),
                *(flagged(files[name], source) for source in SOURCES),
            ]
            for name, r in results.items()
        ],
    )
    grouped = measure(files["none"], "london", by=["gender", "ethnicity"])
    print("By group, at the default threshold")
    print_table(
        ["Group", "Bona fide", "Flagged", "Morphs", "Missed"],
        [
            [
                f"{column}: {value}",
                group.bonafide,
                percent(group.bpcer, group.bpcer_ci),
                group.attacks,
                percent(group.apcer_pooled, group.apcer_pooled_ci),
            ]
            for column, groups in grouped.by.items()
            for value, group in groups.items()
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
