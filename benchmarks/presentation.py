"""The default presentation detector on hard cases, and its time.

    python benchmarks/presentation.py surfaces|bodies|registration|speed [--count N] [--kind KIND]

Reads the test sets from $FACEPROOF_TEST_DATA. The simulated cases are built on its Stable
Diffusion portraits, without the wearers of the composited T-shirt set.
"""

import argparse
import os
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

from faceproof.datasets.manifest import read_manifest
from faceproof.detectors.registry import load_detector
from faceproof.faces.scene import find_scene
from faceproof.media.captures import read_capture
from faceproof.pipeline.check import Checker
from faceproof.types import Capture, Depth, Family, Kind, Verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # for `tools`
from tools import body_cases
from tools.relief_cases import SURFACES, simulate_depth

DATA = Path(os.environ["FACEPROOF_TEST_DATA"])
VERDICTS = (Verdict.ATTACK, Verdict.INCONCLUSIVE, Verdict.CLEAR)


def portraits():
    wearers = {sample.get("subject") for sample in read_manifest(DATA / "tshirts/manifest.csv")}
    paths = sorted((DATA / "synthetic/sd3").glob("*.jpg"))
    return (find_scene(read_capture(path)) for path in paths if path.stem not in wearers)


def kinect():
    samples = [s for s in read_manifest(DATA / "depth/manifest.csv") if not s.get("species")]
    return [find_scene(read_capture(sample.path, sample.file("depth"))) for sample in samples]


def with_depth(scene, values, metric=True):
    return replace(scene, capture=Capture(scene.capture.rgb, Depth(values, metric)))


def surfaces(count):
    for number, scene in enumerate(islice(portraits(), count)):
        cases = [(name, name, 1 + number % 3) for name in SURFACES]
        cases += [(f"live, {noise} mm of noise", "live", noise) for noise in (5, 8)]
        for index, (title, surface, noise) in enumerate(cases):
            depth = simulate_depth(scene, surface, 100 * number + index, noise_mm=noise)
            yield title, with_depth(scene, depth)


def bodies(count):
    people = list(portraits())
    chest_shown = sorted(
        people, key=lambda s: (s.faces[0].centre[1] - s.capture.size[1]) / s.faces[0].width
    )[:count]
    rng = np.random.default_rng(0)
    yield from (("one person", person) for person in people)
    for wearer in chest_shown:
        others = [person for person in chest_shown if person is not wearer]
        for style, view in product(body_cases.PRINTS, body_cases.VIEWS):
            target, seed = rng.choice(others), rng.integers(2**31)
            picture = body_cases.printed(wearer, target, style, view, seed)
            yield f"print, {view}", find_scene(Capture(picture))
        for front in rng.choice(others, 3):
            picture = body_cases.one_before_another(wearer, front, rng.integers(2**31))
            yield "one person before another", find_scene(Capture(picture))


def registration(_):
    scenes = kinect()
    for number, scene in enumerate(scenes):
        depth, width = scene.capture.depth.values, scene.faces[0].width
        cases = {"as captured": depth, "mirrored": depth[:, ::-1]}
        yield from ((title, with_depth(scene, values)) for title, values in cases.items())
        for back in (20, 29, 37, 48, 61, 77, 1):
            other = scenes[number - back].capture.depth.values
            other = cv2.resize(other, scene.capture.size, interpolation=cv2.INTER_NEAREST)
            title = "another person's" if back > 1 else "the previous capture's"
            yield title, with_depth(scene, other)
        own = 255 - scene.capture.rgb[..., 0].astype(np.float32)
        yield "the picture itself", with_depth(scene, own, metric=False)
        for share, sign, axis in product((0.1, 0.25), (-1, 1), (0, 1)):
            moved = np.roll(depth, sign * int(share * width), axis)
            yield f"shifted by {share:.0%} of the face, four ways", with_depth(scene, moved)


def print_verdicts(cases, colour_kind):
    checker, counts = Checker.load(), defaultdict(Counter)
    for title, scene in cases:
        kind = Kind.LIVE if scene.capture.depth else colour_kind
        counts[title][checker.assess(scene, kind, [Family.PRESENTATION]).verdict] += 1
    print("| Case | Samples | Attack | Inconclusive | Clear |\n|---|---|---|---|---|")
    for title, seen in counts.items():
        shares = " | ".join(f"{seen[verdict] / seen.total():.1%}" for verdict in VERDICTS)
        print(f"| {title} | {seen.total()} | {shares} |")


def print_speed(count):
    def scenes_in(folder):
        return [find_scene(read_capture(p)) for p in sorted((DATA / folder).iterdir())[:count]]

    detector = load_detector("presentation")
    print("| Input | Median ms a face |\n|---|---|")
    for title, scenes in (
        ("Document photo (the London morph set)", scenes_in("morphs/bonafide")),
        ("Face on a chest (the composited T-shirt set)", scenes_in("tshirts/covered")),
        ("With depth (the Kinect set)", kinect()[:count]),
    ):
        seconds = []
        for scene in scenes * 3:
            start = time.process_time()
            detector.examine(scene, scene.faces[0])
            seconds.append(time.process_time() - start)
        print(f"| {title} | {1000 * np.median(seconds):.1f} |")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (surfaces, bodies, registration)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=[*tables, "speed"])
    parser.add_argument("--count", type=int, default=30, help="people or pictures to use")
    parser.add_argument("--kind", type=Kind, default=Kind.SELFIE, help="for cases without depth")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    if options.table == "speed":
        print_speed(options.count)
    else:
        print_verdicts(tables[options.table](options.count), options.kind)
