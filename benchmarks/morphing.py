"""Times morphing against a per-triangle OpenCV loop and `facemorpher`, and the whole set builder.

    pip install scipy && pip install --no-deps facemorpher
    python benchmarks/morphing.py [--pairs 7] [--faces 80]

Everything runs on one thread and is measured in CPU time.
"""

import argparse
import os
import runpy
import time
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import faceproof
from faceproof.faces.landmarks68 import landmarks68
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.morphing import frame_points, morph, triangulate

FACES = Path(__file__).parent.parent / "tests" / "faces"
PAPER_FACES = 500_000


def with_frame(points, picture):
    height, width = picture.shape[:2]
    return np.vstack([points, frame_points(width - 1, height - 1)]).astype(np.float32)


def triangle_loop(first, second, first_points, second_points):
    """The usual way, as in the tutorial that the paper follows: warp and mask each triangle."""
    pictures = [first.astype(np.float32), second.astype(np.float32)]
    sources = [with_frame(points, first) for points in (first_points, second_points)]
    target = (sources[0] + sources[1]) / 2
    result = np.zeros_like(pictures[0])
    for triangle in triangulate(target):
        x, y, width, height = cv2.boundingRect(target[triangle])
        corners = target[triangle] - np.float32([x, y])
        blend = 0
        for picture, source in zip(pictures, sources, strict=True):
            left, top, across, down = cv2.boundingRect(source[triangle])
            matrix = cv2.getAffineTransform(source[triangle] - np.float32([left, top]), corners)
            patch = picture[top : top + down, left : left + across]
            warped = cv2.warpAffine(patch, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
            blend = blend + 0.5 * warped
        mask = np.zeros((height, width, 3), np.float32)
        cv2.fillConvexPoly(mask, corners.astype(np.int32), (1, 1, 1))
        place = result[y : y + height, x : x + width]
        place[:] = place * (1 - mask) + blend * mask
    return result.astype(np.uint8)


def facemorpher_package():
    """Its own warper and blender, loaded apart from the package, whose import needs dlib."""
    folder = Path(find_spec("facemorpher").origin).parent
    warp = runpy.run_path(folder / "warper.py")["warp_image"]
    blend = runpy.run_path(folder / "blender.py")["weighted_average"]

    def face_only(first, second, first_points, second_points):
        # It warps the hull of the landmarks and leaves the rest of the picture black.
        target = ((first_points + second_points) / 2).astype(np.int32)
        pairs = ((first, first_points), (second, second_points))
        return blend(*(warp(picture, points, target, first.shape) for picture, points in pairs))

    return face_only


def milliseconds(function, pairs):
    times = []
    for (first, first_points), (second, second_points) in [pairs[0], *pairs]:
        start = time.process_time()
        function(first, second, first_points, second_points)
        times.append(1000 * (time.process_time() - start))
    return median(times[1:])


def compare_morphing(count):
    pictures = [read_image(path) for path in sorted(FACES.glob("*.jpg"))[: count + 1]]
    points = [landmarks68(picture, find_faces(picture)[0]) for picture in pictures]
    peers = (triangle_loop, facemorpher_package())
    print("| Size | faceproof | Per-triangle OpenCV loop | `facemorpher` (face only) |")
    print("|---|---|---|---|")
    for size in (256, 512, 1024):
        faces = [
            (cv2.resize(picture, (size, size)), marks * size / len(picture))
            for picture, marks in zip(pictures, points, strict=True)
        ]
        ours, *theirs = (milliseconds(each, list(pairwise(faces))) for each in (morph, *peers))
        cells = " | ".join(f"{taken:.1f} ms, {taken / ours:.1f}x" for taken in theirs)
        print(f"| {size} px | {ours:.1f} ms | {cells} |")


def time_the_builder(faces):
    print("\n| Faces from | Faces a core-second | Core-hours for 500,000 |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        faceproof.synth.faces(folder / "faces", count=faces, workers=1)
        origins = {"the generator": (), "a folder of 1024 px JPEGs": [folder / "faces"]}
        for name, sources in origins.items():
            start = time.process_time()
            faceproof.synth.morphs(folder / name, faces=faces, sources=sources, workers=1)
            rate = faces / (time.process_time() - start)
            print(f"| {name} | {rate:.1f} | {PAPER_FACES / rate / 3600:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=7)
    parser.add_argument("--faces", type=int, default=80, help="0 skips the builder")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    compare_morphing(arguments.pairs)
    if arguments.faces:
        time_the_builder(arguments.faces)
