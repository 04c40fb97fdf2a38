"""`check --reference` on the London morph set, with its references as they are and degraded.

FACEPROOF_TEST_DATA=... FACEPROOF_PUBLIC_DATA=... python benchmarks/reference.py [--likeness-only]
"""

import argparse
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from faceproof import metrics
from faceproof.datasets.manifest import read_manifest
from faceproof.decision.verdicts import judge
from faceproof.detectors.identity import descriptor as describe
from faceproof.detectors.identity import match_at, reference_fault
from faceproof.detectors.morph import differential
from faceproof.detectors.registry import load_detector
from faceproof.faces.scene import find_scene
from faceproof.media.images import read_image
from faceproof.report import Cell, Percent, Table
from faceproof.types import Capture, Family, Finding, Floats, Kind, Mode, Pixels, Verdict

TRACELESS = Finding("morph", Family.MORPH, "none", Mode.COLOUR, 0.0)
AS_SHOT = "As shot"


def small(rgb: Pixels) -> Pixels:
    return cv2.resize(rgb, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)


def blurred(rgb: Pixels) -> Pixels:
    return cv2.GaussianBlur(rgb, (0, 0), rgb.shape[1] / 200)


def dark(rgb: Pixels) -> Pixels:
    noise = np.random.default_rng(0).normal(0, 4, rgb.shape)
    return (0.3 * rgb + noise).clip(0, 255).astype(np.uint8)


def jpeg(rgb: Pixels, quality: int = 10) -> Pixels:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    return read_image(cv2.imencode(".jpg", rgb[..., ::-1], options)[1].tobytes())


DEGRADATIONS: dict[str, Callable[[Pixels], Pixels]] = {
    AS_SHOT: lambda rgb: rgb,
    "Small (180 px wide)": small,
    "Blurred (sigma 3 px)": blurred,
    "Dark (30%, with noise)": dark,
    "JPEG quality 10": jpeg,
    "Small, blurred, dark, JPEG 50": lambda rgb: jpeg(dark(small(blurred(rgb))), 50),
}


@cache
def photo(path: Path, likeness_only: bool) -> tuple[Finding, Floats]:
    scene = find_scene(Capture(read_image(path)))
    face = scene.faces[0]
    single = TRACELESS if likeness_only else load_detector("morph").examine(scene, face)
    return single, describe(scene.capture.rgb, face)


@cache
def reference(path: Path, degradation: str) -> tuple[Floats, str | None] | None:
    scene = find_scene(Capture(DEGRADATIONS[degradation](read_image(path))))
    if not scene.faces:
        return None
    descriptor = describe(scene.capture.rgb, scene.faces[0])
    return descriptor, reference_fault(scene)


def outcomes(
    pairs: list[tuple[Path, Path]], degradation: str, likeness_only: bool
) -> tuple[list[float], Percent]:
    """Each pair's score, and the share of pairs that are `clear`."""
    scores, cleared = [], 0
    for photo_path, reference_path in pairs:
        single, descriptor = photo(photo_path, likeness_only)
        trusted = reference(reference_path, degradation)
        if trusted is None or single.score is None:
            scores.append(np.nan)
            continue
        likeness = differential.Likeness.between(descriptor, trusted[0])
        finding = differential.combine(single, likeness, match_at(likeness.distance, trusted[1]))
        scores.append(finding.score)
        cleared += (
            judge(finding, load_detector("morph").thresholds, Kind.DOCUMENT).verdict
            is Verdict.CLEAR
        )
    return scores, Percent(cleared / len(pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--likeness-only", action="store_true", help="as if no morph left a trace")
    likeness_only = parser.parse_args().likeness_only
    pairs: dict[str, list[tuple[Path, Path]]] = {}
    london = Path(os.environ["FACEPROOF_TEST_DATA"], "morphs")
    listed = read_manifest(london / "differential.csv")
    listed += [row for row in read_manifest(london / "ubo-differential.csv") if row.is_attack]
    listed += read_manifest(Path(os.environ["FACEPROOF_PUBLIC_DATA"], "pairs", "manifest.csv"))
    for row in listed:
        group = row.get("species") or row.get("source")
        pairs.setdefault(group, []).append((row.path, row.file("reference")))
    honest, later = pairs.pop(""), pairs.pop("congress-pairs")
    strangers = [(path, other) for path, own in honest for _, other in honest if other != own]
    rows: list[list[Cell]] = []
    for degradation in DEGRADATIONS:
        bonafide, bonafide_cleared = outcomes(honest, degradation, likeness_only)
        morphs = {name: outcomes(part, degradation, likeness_only) for name, part in pairs.items()}
        errors = [metrics.count_as_errors(bonafide, scores) for scores, _ in morphs.values()]
        rows.append(
            [
                degradation,
                *(Percent(metrics.eer(*classes)) for classes in errors),
                bonafide_cleared,
                outcomes(later, degradation, likeness_only)[1] if degradation == AS_SHOT else None,
                morphs["spliced"][1],
                morphs["ubo"][1],
                outcomes(strangers, degradation, likeness_only)[1],
            ]
        )
    groups = ["London", "Another sitting", "spliced", "ubo", "Another person"]
    cleared = [f"{name} clear" for name in groups]
    header = ["Reference", *(f"EER {name}" for name in pairs), *cleared]
    print(Table("", header, rows).markdown())


if __name__ == "__main__":
    main()
