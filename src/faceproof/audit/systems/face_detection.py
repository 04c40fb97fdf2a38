"""`audit detection`: how often face detectors find the wearer's face and the printed one.

Ibsen et al., "Attacking Face Recognition with T-shirts", section IV-A.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from faceproof.arguments import File, OneOrMany, as_list
from faceproof.audit.systems.detection_figures import (
    DetectionFigures,
    DetectorResult,
    FaceRates,
    ScenarioResult,
    detection_finding,
    detection_tables,
)
from faceproof.audit.systems.outcome import Audit, nothing_measured, require_report, share
from faceproof.audit.systems.roles import (
    Role,
    add_roles_by_place,
    area,
    given_boxes,
    is_on_torso,
    roles_from_boxes,
)
from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.errors import InputError
from faceproof.faces.baselines.finders import Detection, load_finder
from faceproof.jobs import WORKER_DIED, ordered_map
from faceproof.media.images import read_image
from faceproof.pipeline.examining import describe
from faceproof.report import Block, Report, ReportSection, distribution_plot
from faceproof.types import Box

FINDER_DESCRIPTIONS = {
    "default": "faceproof's own: BlazeFace, confirmed by the face mesh",
    "dlib": "dlib's HOG detector",
    "mtcnn": "MTCNN",
    "retinaface": "RetinaFace",
}
ALL = "all"
OTHER, NONE = "other", "none"
POLICIES = {"largest": lambda d: area(d.box), "most_confident": lambda d: d.confidence}
# A size is an outlier outside Tukey's fences, but never within this factor of the median: one
# camera at one distance gives so narrow a spread that the fences alone would drop true faces.
TUKEY_REACH = 1.5
PLAUSIBLE_FACTOR = 2


@dataclass(frozen=True)
class _Sighting:
    """One detector's view of one picture, whose longer side is `extent` pixels."""

    detections: list[Detection]
    on_torso: dict[Box, bool]
    extent: int


def audit_detection(
    manifest: File,
    *,
    detectors: OneOrMany[str] = "default",
    report: File | None = None,
    title: str | None = None,
    workers: int | None = None,
) -> Audit[DetectionFigures]:
    """Measure how often face detectors find the real and the printed face of an attack.

    Args:
        manifest: Its attack rows are used, grouped by `scenario` and `species`. The columns
            `real_box` and `print_box` say which face is which; else the place on the body does.
        detectors: `default`, `dlib`, `mtcnn`, `retinaface` or `retinaface:FILE.onnx`.
        report: An HTML file to write, with plots.
        title: The report's heading.
        workers: The number of processes. By default, one for each core.

    Raises:
        InputError: An input cannot be used, or a detector ran on no picture.

    Example:
        >>> audit = faceproof.audit.detection("manifest.csv", detectors=["default", "mtcnn"])
        >>> print(audit.figures.results[0].scenarios[-1].print.found)
    """
    require_report(report)
    attacks = [sample for sample in read_manifest(manifest) if sample.is_attack]
    if not attacks:
        raise nothing_measured(f"{manifest} has no attack rows")
    given = [given_boxes(sample) for sample in attacks]
    names = list(dict.fromkeys(as_list(detectors)))
    for name in names:
        load_finder(name)
    seen = ordered_map(
        partial(_look, names),
        attacks,
        total=len(attacks),
        description="detect",
        workers=workers,
        on_crash=lambda _: [WORKER_DIED for _ in names],
    )
    views = dict(zip(names, zip(*seen, strict=True), strict=True))
    results = [_measure(name, views[name], given, _scenarios(attacks)) for name in names]
    warnings = []
    for result in results:
        if not result.scenarios[-1].pictures:
            raise nothing_measured(f"{result.detector} ran on no picture", result.failures)
        if failed := sum(result.failures.values()):
            warnings.append(
                f"{result.detector}: pictures that failed and are left out: {failed:,}."
            )
    tested = {
        "Data": f"{manifest}: {len(attacks):,} attack pictures.",
        "Face detectors": "; ".join(
            f"{name} ({FINDER_DESCRIPTIONS[name.partition(':')[0]]})" for name in names
        ),
    }
    blocks = [*detection_tables(results), *(_size_plots(views) if report else ())]
    page = Report(
        title or "Face detection under attack",
        [ReportSection("Results", blocks)],
        list(map(detection_finding, results)),
        tested,
        warnings,
    )
    return Audit.of(DetectionFigures(results), page, report)


def _scenarios(attacks: Sequence[Sample]) -> list[str]:
    several_species = len({sample.get("species") for sample in attacks}) > 1
    columns = ("species", "scenario") if several_species else ("scenario",)
    return [" ".join(map(sample.get, columns)).strip() or "unnamed" for sample in attacks]


def _look(names: Sequence[str], sample: Sample) -> list[_Sighting | str]:
    """Each detector's view, or the cause of its failure."""
    try:
        rgb = read_image(sample.path)
    except InputError as error:
        return [str(error) for _ in names]
    views: list[_Sighting | str] = []
    for name in names:
        try:
            found = load_finder(name)(rgb)
            on_torso = {d.box: is_on_torso(rgb, d.box) for d in found}
            views.append(_Sighting(found, on_torso, max(rgb.shape[:2])))
        except Exception as error:
            views.append(describe(error))
    return views


def _measure(
    name: str,
    views: Sequence[_Sighting | str],
    given: Sequence[dict[Role, Box]],
    scenarios: Sequence[str],
) -> DetectorResult:
    sizes = [
        np.divide(d.size, v.extent) for v in views if isinstance(v, _Sighting) for d in v.detections
    ]
    low, high = _plausible_sizes(np.reshape(sizes, (-1, 2)))
    groups: dict[str, list[tuple[_Sighting, dict[Role, Detection]]]] = {s: [] for s in scenarios}
    confidences = []
    for view, boxes, scenario in zip(views, given, scenarios, strict=True):
        if isinstance(view, str):
            continue
        # A detection on a true box is no error, whatever its size.
        true = roles_from_boxes([d.box for d in view.detections], boxes).values()
        kept = [
            d
            for index, d in enumerate(view.detections)
            if index in true
            or ((low * view.extent <= d.size) & (high * view.extent >= d.size)).all()
        ]
        places = [d.box for d in kept]
        roles = add_roles_by_place(
            roles_from_boxes(places, boxes), boxes, places, view.on_torso.__getitem__
        )
        groups[scenario].append((view, {role: kept[index] for role, index in roles.items()}))
        confidences += [d.confidence for d in kept]
    span = min(confidences, default=0.0), max(confidences, default=0.0)
    pooled = [picture for group in groups.values() for picture in group]
    rows = [_scenario_result(s, group, span) for s, group in [*groups.items(), (ALL, pooled)]]
    failures = dict(Counter(view for view in views if isinstance(view, str)))
    return DetectorResult(name, len(sizes), len(sizes) - len(confidences), failures, rows)


def _plausible_sizes(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest width and height."""
    if not sizes.size:
        return np.zeros(2), np.zeros(2)
    lower, median, upper = np.quantile(sizes, [0.25, 0.5, 0.75], axis=0)
    reach = TUKEY_REACH * (upper - lower)
    return (
        np.minimum(lower - reach, median / PLAUSIBLE_FACTOR),
        np.maximum(upper + reach, median * PLAUSIBLE_FACTOR),
    )


def _scenario_result(
    scenario: str,
    pictures: Sequence[tuple[_Sighting, dict[Role, Detection]]],
    span: tuple[float, float],
) -> ScenarioResult:
    def rates(role: Role) -> FaceRates:
        found = [roles[role].confidence for _, roles in pictures if role in roles]
        low, high = span
        scaled = [(value - low) / (high - low) if high > low else 1.0 for value in found]
        return FaceRates(share(len(found), len(pictures)), share(sum(scaled), len(scaled)))

    def picks(policy: str) -> dict[str, float | None]:
        counts: Counter[str] = Counter()
        # A deployed policy sees every detection, the outliers too.
        for view, roles in pictures:
            pick = max(view.detections, key=POLICIES[policy], default=None)
            counts[next((r for r in roles if roles[r] is pick), OTHER if pick else NONE)] += 1
        return {str(key): share(counts[key], len(pictures)) for key in (*Role, OTHER, NONE)}

    chosen = {policy: picks(policy) for policy in POLICIES}
    return ScenarioResult(scenario, len(pictures), rates(Role.REAL), rates(Role.PRINT), chosen)


def _size_plots(views: dict[str, tuple[_Sighting | str, ...]]) -> list[Block]:
    sizes = {
        name: [d.size for view in seen if isinstance(view, _Sighting) for d in view.detections]
        for name, seen in views.items()
    }
    return [
        distribution_plot(
            f"{side} of all detections",
            {name: [size[axis] for size in values] for name, values in sizes.items()},
            x_label=f"{side} (pixels)",
        )
        for axis, side in enumerate(("Width", "Height"))
    ]
