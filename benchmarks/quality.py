"""What `check` says of spoilt and honest photos: python benchmarks/quality.py TABLE [--count 25].

`spoilings` changes London photos and their `opencv` morphs. `honest` counts the photos sent back.
`skin` compares the darkest fifth of synthetic faces with the rest. Needs FACEPROOF_TEST_DATA; the
set `world` is taken from FACEPROOF_PUBLIC_DATA, if that is set.
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

import faceproof
from faceproof.faces.quality import measure_quality
from faceproof.faces.quality.limits import RETAKE
from faceproof.faces.scene import find_scene
from faceproof.media.images import find_images, read_image
from faceproof.synth.sources.attributes import SKIN
from faceproof.types import Capture, Kind, Verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # for `tools`
from tools.spoilings import HARMLESS, SPOILINGS, brightness, jpeg

DATA = Path(os.environ["FACEPROOF_TEST_DATA"])


def portraits(folder, count=None):
    """Pictures with their largest face, spread evenly over the folder."""
    paths = sorted(find_images(folder))
    places = np.linspace(0, len(paths) - 1, min(count or len(paths), len(paths))).astype(int)
    scenes = (find_scene(Capture(read_image(paths[place]))) for place in places)
    return ((scene.capture.rgb, scene.faces[0]) for scene in scenes if scene.faces)


def verdicts(change, photos):
    saved = (jpeg(92)(change(rgb, face), face) for rgb, face in photos)
    return Counter(faceproof.check(rgb).verdict for rgb in saved)


def spoilings(count):
    morphs, honest = (list(portraits(DATA / "morphs" / f, count)) for f in ("opencv", "bonafide"))
    print(
        f"| Change | Morphs cleared, of {count} | Honest flagged, of {count} | Honest sent back |"
    )
    print("|---|--:|--:|--:|")
    for name, change in (HARMLESS | SPOILINGS).items():
        cleared, seen = verdicts(change, morphs)[Verdict.CLEAR], verdicts(change, honest)
        print(f"| {name} | {cleared} | {seen[Verdict.ATTACK]} | {seen[Verdict.INCONCLUSIVE]} |")


def honest(_):
    folders = {"London": DATA / "morphs/bonafide", "officials": DATA / "portraits/officials"}
    if public := os.environ.get("FACEPROOF_PUBLIC_DATA"):
        folders["world"] = Path(public) / "world"
    print("| Set | Photos | Sent back | Median ms to measure a face |\n|---|--:|---|--:|")
    for name, folder in folders.items():
        codes, seconds = Counter(), []
        for path in find_images(folder):
            scene = find_scene(Capture(read_image(path)))
            start = time.process_time()
            measures = measure_quality(scene, scene.faces[0], Kind.DOCUMENT)
            seconds.append(time.process_time() - start)
            codes.update([m.code for m in measures if not m.passed][:1])
        sent_back = ", ".join(f"{n} `{code}`" for code, n in codes.items()) or "none"
        print(f"| {name} | {len(seconds)} | {sent_back} | {1000 * np.median(seconds):.1f} |")


def skin_lightness(rgb, face):
    columns, rows = face.mesh[SKIN, :2].clip(0, np.subtract(rgb.shape[1::-1], 1)).astype(int).T
    return np.median(cv2.cvtColor(rgb[None, rows, columns], cv2.COLOR_RGB2Lab)[0, :, 0])


def skin(count):
    print("| Set | Brightness | Faces | Sent back: darkest | rest | Flagged: darkest | rest |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in ("sd3", "sfhq-t2i"):
        lightness, results = [], {1: [], 0.5: []}
        for rgb, face in portraits(DATA / "synthetic" / name, count):
            lightness.append(skin_lightness(rgb, face))
            for gain, outcomes in results.items():
                result = faceproof.check(brightness(gain)(rgb, face))
                outcomes.append((result.code in RETAKE, result.verdict is Verdict.ATTACK))
        darkest = lightness <= np.percentile(lightness, 20)
        for gain, outcomes in results.items():
            shares = [
                each[part].mean() for each in np.array(outcomes).T for part in (darkest, ~darkest)
            ]
            cells = " | ".join(f"{share:.1%}" for share in shares)
            print(f"| {name} | x{gain} | {len(darkest)} | {cells} |")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (spoilings, honest, skin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--count", type=int, default=25, help="photos to take from each set")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    tables[options.table](options.count)
