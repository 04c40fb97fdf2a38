"""Verdicts on clips made of the public selfies: python benchmarks/selfie_clips.py TABLE.

Needs FACEPROOF_PUBLIC_DATA. No real video is at hand, so `pooling` joins one subject's frames,
and `tricks` moves one live photo about or splices two people.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.types import Verdict

VERDICTS = (Verdict.ATTACK, Verdict.INCONCLUSIVE, Verdict.CLEAR)
SIZE, FRAMES = (640, 480), 16
# Each corner's stray from frame to frame in pixels, the sensor's noise in levels, and the blur.
SHAKES = {"steady": (1, 2, 0), "waved": (25, 3, 0), "waved, blurred and noisy": (40, 8, 9)}


def recordings():
    """Each subject's live frames, and their attack frames."""
    grouped = defaultdict(list)
    for sample in read_manifest(Path(os.environ["FACEPROOF_PUBLIC_DATA"]) / "selfies/manifest.csv"):
        if sample.get("source") != "phones":
            grouped[sample.get("subject"), sample.is_attack].append(cv2.imread(str(sample.path)))
    return [(is_attack, frames) for (_, is_attack), frames in grouped.items()]


def pooling():
    for is_attack, frames in recordings():
        for length in (3, 9):
            for start in range(0, len(frames) - length + 1, length):
                title = f"{'attack' if is_attack else 'live'}, {length} frames"
                yield title, frames[start : start + length]


def moved_about(rng, photo, stray_px, noise, blur_px):
    size = photo.shape[1::-1]
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * np.array(size))
    for _ in range(FRAMES):
        tilt = cv2.getPerspectiveTransform(corners, np.float32(rng.normal(corners, stray_px)))
        frame = cv2.warpPerspective(photo, tilt, size, borderMode=cv2.BORDER_REFLECT)
        frame = cv2.blur(frame, rng.permutation([1, rng.integers(blur_px + 1) | 1]).tolist())
        grain = noise * rng.standard_normal(frame.shape, np.float32)
        yield cv2.addWeighted(frame, rng.uniform(0.8, 1.1), grain, 1, 0, dtype=cv2.CV_8U)


def tricks():
    rng = np.random.default_rng(0)
    live = [frames for is_attack, frames in recordings() if not is_attack]
    for frames in live:
        for title, shake in SHAKES.items():
            for photo in (frames[0], frames[-1]):
                yield f"one photo, {title}", list(moved_about(rng, photo, *shake))
    alike = [frames for frames in live if frames[0].shape[1::-1] == SIZE]
    for first, second in combinations(alike, 2):
        yield "the person changes", first[:3] + second[:3]


def print_verdicts(cases):
    counts, codes = defaultdict(Counter), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clip.mp4"
        for title, frames in cases:
            writer = cv2.VideoWriter(
                path, cv2.VideoWriter.fourcc(*"mp4v"), 5, frames[0].shape[1::-1]
            )
            for frame in frames:
                writer.write(frame)
            writer.release()
            result = faceproof.check(path)
            counts[title][result.verdict] += 1
            codes[title][result.code] += result.verdict is Verdict.INCONCLUSIVE
    print("| Clips | Count | Attack | Inconclusive | Clear | Why inconclusive |")
    print("|---|--:|--:|--:|--:|---|")
    for title, seen in sorted(counts.items()):
        why = ", ".join(f"{count} `{code}`" for code, count in (+codes[title]).most_common())
        cells = (title, seen.total(), *(seen[verdict] for verdict in VERDICTS), why)
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (pooling, tricks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    cv2.setNumThreads(1)
    print_verdicts(tables[parser.parse_args().table]())
