"""The figures of docs/selfies.md: python benchmarks/selfie_card.py TABLE [MODEL_DIR].

Needs FACEPROOF_PUBLIC_DATA and FACEPROOF_TEST_DATA. `thresholds` rewrites the card in MODEL_DIR.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from faceproof.datasets.manifest import read_manifest
from faceproof.detectors.registry import load_detector
from faceproof.faces.scene import find_scene
from faceproof.media.captures import read_capture
from faceproof.metrics.rates import eer, threshold_at_bpcer
from faceproof.models.folder import CARD_NAME, ModelFolder
from faceproof.pipeline.check import Checker
from faceproof.types import Kind, Mode, Verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # for `tools`
from tools import body_cases

SELFIES = Path(os.environ["FACEPROOF_PUBLIC_DATA"]) / "selfies/manifest.csv"
DATA = Path(os.environ["FACEPROOF_TEST_DATA"])
VERDICTS = (Verdict.ATTACK, Verdict.INCONCLUSIVE, Verdict.CLEAR)
# The shares of real live faces that the thresholds flag, and leave uncleared.
FLAGGED_SHARE, UNCLEARED_SHARE = 0.01, 0.14


def scored(model, samples):
    """The largest face's score, texture and context. A picture without a face is an attack."""
    detector = load_detector(model)
    for sample in samples:
        scene = find_scene(read_capture(sample.path))
        if not scene.faces:
            yield np.inf, np.inf, np.inf
            continue
        finding = detector.examine(scene, scene.faces[0])
        yield finding.score, finding.measures["texture"], finding.measures["context"]


def errors(model):
    samples = read_manifest(SELFIES)
    peer = [float(sample.get("peer_score")) for sample in samples]
    scores = np.minimum(np.column_stack([list(scored(model, samples)), peer]), 1e6)
    attack = np.array([sample.is_attack for sample in samples])
    sources = np.array([sample.get("source") for sample in samples])
    print("| Source | Live | Attacks | `selfie` | Texture alone | Context alone | Silent-Face |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for source in (*dict.fromkeys(sources), "all"):
        rows = (sources == source) | (source == "all")
        live, attacks = scores[rows & ~attack], scores[rows & attack]
        rates = " | ".join(f"{eer(*pair):.1%}" for pair in zip(live.T, attacks.T, strict=True))
        print(f"| {source} | {len(live)} | {len(attacks)} | {rates} |")


def thresholds(model):
    live = [sample for sample in read_manifest(SELFIES) if not sample.is_attack]
    scores = np.array([score for score, *_ in scored(model, live) if score <= 1])
    attack, clear = (
        float(f"{threshold_at_bpcer(scores, share):.2g}")
        for share in (FLAGGED_SHARE, UNCLEARED_SHARE)
    )
    card = ModelFolder.open(Path(model)).card
    how = f"set on {len(scores)} real live faces; see docs/selfies.md"
    notes = card.notes | {"clear_below": clear, "thresholds": how}
    card = card.model_copy(update={"thresholds": {Mode.COLOUR: attack}, "notes": notes})
    (Path(model) / CARD_NAME).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
    print(f"attack from {attack}, clear under {clear}")


def cases():
    for sample in read_manifest(SELFIES):
        yield f"real, {sample.get('species') or 'live'}", sample.path
    for sample in read_manifest(DATA / "tshirts/manifest.csv"):
        yield f"composited T-shirts, {sample.get('species') or 'plain'}", sample.path
    # Training left these people out.
    people = [find_scene(read_capture(p)) for p in sorted((DATA / "tshirts/bonafide").iterdir())]
    for (number, wearer), style in product(enumerate(people), body_cases.PRINTS):
        picture = body_cases.printed(wearer, people[number - 1], style, "close", number)
        yield f"composited T-shirts, close, {style}", picture
    for sample in read_manifest(DATA / "mannequin/manifest.csv"):
        yield "real, mannequin", sample.path


def verdicts(model):
    checker, counts = Checker.load([model]), defaultdict(Counter)
    for title, picture in cases():
        counts[title][checker.check(picture, kind=Kind.SELFIE).assessment.verdict] += 1
    print("| Pictures | Count | Attack | Inconclusive | Clear |\n|---|--:|--:|--:|--:|")
    for title, seen in counts.items():
        shares = " | ".join(f"{seen[verdict] / seen.total():.1%}" for verdict in VERDICTS)
        print(f"| {title} | {seen.total()} | {shares} |")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (errors, verdicts, thresholds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("model", nargs="?", default="selfie")
    options = parser.parse_args()
    tables[options.table](options.model)
