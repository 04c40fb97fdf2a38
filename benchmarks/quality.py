"""What `check` says of spoilt and honest photos: python -m benchmarks.quality [TABLE ...].

`spoilings` changes London photos and their `opencv` morphs. `honest` counts the photos sent back.
`skin` compares the darkest fifth of synthetic faces with the rest. Without a name it makes all
three. Needs FACEPROOF_TEST_DATA; the set `world` is taken from FACEPROOF_PUBLIC_DATA, if set.
"""

import argparse
import os
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import faceproof
from faceproof.faces.quality import measure_quality
from faceproof.faces.quality.limits import RETAKE
from faceproof.faces.scene import find_scene
from faceproof.jobs import ordered_map
from faceproof.media.images import find_images, read_image
from faceproof.synth.sources.attributes import SKIN
from faceproof.types import Capture, Kind, Verdict
from tools.spoilings import COMMON_SPOILINGS, HARMLESS, SPOILINGS, brightness, jpeg

DATA = Path(os.environ["FACEPROOF_TEST_DATA"])
CHANGES = HARMLESS | SPOILINGS
GAINS = (1, 0.5)


def spread(folder, count=None):
    """`count` of the folder's pictures, evenly spaced, or all of them."""
    paths = sorted(find_images(folder))
    places = np.linspace(0, len(paths) - 1, min(count or len(paths), len(paths))).astype(int)
    return [paths[place] for place in places]


def for_each(function, paths, options):
    work = {"total": len(paths), "description": "quality", "workers": options.workers}
    return [result for result in ordered_map(function, paths, **work) if result is not None]


def changed_verdicts(names, path):
    scene = find_scene(Capture(read_image(path)))
    rgb, face = scene.capture.rgb, scene.faces[0]
    return [faceproof.check(jpeg(92)(CHANGES[name](rgb, face), face)).verdict for name in names]


def spoilings(options):
    print("| Change | Photos of each | Morphs cleared | Honest flagged | Honest sent back |")
    print("|---|--:|--:|--:|--:|")
    common = ["unchanged", *COMMON_SPOILINGS]
    for names, count in ((common, None), ([n for n in CHANGES if n not in common], options.count)):
        morphs, honest = (
            np.array(for_each(partial(changed_verdicts, names), spread(folder, count), options)).T
            for folder in (DATA / "morphs/opencv", DATA / "morphs/bonafide")
        )
        for name, of_morphs, of_honest in zip(names, morphs, honest, strict=True):
            cleared, seen = Counter(of_morphs)[Verdict.CLEAR], Counter(of_honest)
            cells = name, len(of_morphs), cleared, seen[Verdict.ATTACK], seen[Verdict.INCONCLUSIVE]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def first_fault(path):
    scene = find_scene(Capture(read_image(path)))
    start = time.thread_time()
    measures = measure_quality(scene, scene.faces[0], Kind.DOCUMENT)
    return next((m.code for m in measures if not m.passed), None), time.thread_time() - start


def honest(options):
    folders = {"London": DATA / "morphs/bonafide", "officials": DATA / "portraits/officials"}
    if public := os.environ.get("FACEPROOF_PUBLIC_DATA"):
        folders["world"] = Path(public) / "world"
    print("| Set | Photos | Sent back | Median ms to measure a face |\n|---|--:|---|--:|")
    for name, folder in folders.items():
        codes, seconds = zip(*for_each(first_fault, spread(folder), options), strict=True)
        counts = Counter(filter(None, codes))
        sent_back = ", ".join(f"{n} `{code}`" for code, n in counts.items()) or "none"
        print(f"| {name} | {len(seconds)} | {sent_back} | {1000 * np.median(seconds):.1f} |")


def lightness_and_outcomes(path):
    """The skin's L*, and for each of `GAINS` whether the photo is sent back, and is flagged."""
    scene = find_scene(Capture(read_image(path)))
    if not scene.faces:
        return None
    rgb, face = scene.capture.rgb, scene.faces[0]
    columns, rows = face.mesh[SKIN, :2].clip(0, np.subtract(scene.capture.size, 1)).astype(int).T
    lightness = np.median(cv2.cvtColor(rgb[None, rows, columns], cv2.COLOR_RGB2Lab)[0, :, 0])
    results = [faceproof.check(brightness(gain)(rgb, face)) for gain in GAINS]
    return lightness, [(r.code in RETAKE, r.verdict is Verdict.ATTACK) for r in results]


def skin(options):
    print("| Set | Brightness | Faces | Sent back: darkest | rest | Flagged: darkest | rest |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in ("sd3", "sfhq-t2i"):
        found = for_each(lightness_and_outcomes, spread(DATA / "synthetic" / name), options)
        lightness, outcomes = map(np.array, zip(*found, strict=True))
        darkest = lightness <= np.percentile(lightness, 20)
        shares = np.stack([outcomes[part].mean(axis=0) for part in (darkest, ~darkest)], axis=-1)
        for gain, row in zip(GAINS, shares, strict=True):
            cells = " | ".join(f"{share:.1%}" for share in row.ravel())
            print(f"| {name} | x{gain} | {len(darkest)} | {cells} |", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (honest, skin, spoilings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--count", type=int, default=16, help="photos for the rarer spoilings")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for name in options.tables or tables:
        tables[name](options)
        print()
