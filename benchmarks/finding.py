"""What each search for faces misses, and its time: python benchmarks/finding.py MANIFEST.

The manifest is a simulated T-shirt set's. Each capture is shrunk and moved at random, so that its
smallest face is 60 to 120 pixels wide.
"""

import sys
import time
from collections import Counter

import cv2
import numpy as np

from faceproof.datasets.manifest import read_manifest
from faceproof.faces.crop import Region
from faceproof.faces.detect import PictureSearch
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image

WIDTH, HEIGHT = 1280, 720
SEARCHES = {
    "Short-range detector alone": lambda rgb: [c.region for c in PictureSearch(rgb).first()],
    "Full-range detector alone": lambda rgb: [c.region for c in PictureSearch(rgb).second()],
    "As in `check`, with meshes": lambda rgb: [Region.around(f, 1) for f in find_faces(rgb)],
}


def faces_of(sample):
    boxes = {"printed": sample.get("print_box")}
    if sample.get("scenario") not in ("covered", "held_over_face"):
        boxes["masked" if sample.get("scenario") == "mask" else "real"] = sample.get("real_box")
    return {kind: np.array(box.split(), float).reshape(2, 2) for kind, box in boxes.items() if box}


def main(manifest):
    cv2.setNumThreads(1)
    rng, faces, missed, seconds = np.random.default_rng(2), Counter(), Counter(), Counter()
    samples = [sample for sample in read_manifest(manifest) if faces_of(sample)]
    for sample in samples:
        boxes = faces_of(sample)
        zoom = min(1, rng.uniform(60, 120) / min(np.ptp(box[:, 0]) for box in boxes.values()))
        shift = rng.uniform(
            (150 - zoom * WIDTH / 2, 0), (1130 - zoom * WIDTH / 2, HEIGHT * (1 - zoom))
        )
        small = cv2.resize(read_image(sample.path), None, None, zoom, zoom, cv2.INTER_AREA)
        moved = np.column_stack([np.eye(2), shift])
        rgb = cv2.warpAffine(small, moved, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
        faces.update(boxes.keys())
        for name, search in SEARCHES.items():
            start = time.process_time()
            found = search(rgb)
            seconds[name] += time.process_time() - start
            for kind, box in boxes.items():
                (x, y), width = zoom * box.mean(0) + shift, zoom * np.ptp(box[:, 0])
                near = [r for r in found if np.hypot(r.x - x, r.y - y) < 0.4 * width]
                missed[name, kind] += not any(region.side < 2 * width for region in near)
    print("| Search | ms | " + " | ".join(f"Missed of {n} {k}" for k, n in faces.items()) + " |")
    print("|---|--:|" + "--:|" * len(faces))
    for name in SEARCHES:
        cells = [f"{1000 * seconds[name] / len(samples):.1f}", *(missed[name, k] for k in faces)]
        print(f"| {name} | " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main(*sys.argv[1:])
