"""The figures of `audit detection`, and their sentences and tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from faceproof.audit.systems.outcome import failure_tables, share
from faceproof.audit.systems.roles import Role
from faceproof.report import Block, Cell, Table, percent, plain_percent


@dataclass(frozen=True)
class FaceRates:
    """`confidence` is the mean over the faces found, min-max normalised for the detector."""

    found: float | None
    confidence: float | None


@dataclass(frozen=True)
class ScenarioResult:
    """`picks` holds, for each policy, the shares of real, print, other and none."""

    scenario: str
    pictures: int
    real: FaceRates
    print: FaceRates
    picks: dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class DetectorResult:
    detector: str
    detections: int
    size_outliers: int
    failures: dict[str, int]
    scenarios: list[ScenarioResult]


@dataclass(frozen=True)
class DetectionFigures:
    results: list[DetectorResult]


def detection_finding(result: DetectorResult) -> str:
    pooled = result.scenarios[-1]
    printed, real, largest, surest = (
        plain_percent(rate or 0)
        for rate in (
            pooled.print.found,
            pooled.real.found,
            pooled.picks["largest"][Role.PRINT],
            pooled.picks["most_confident"][Role.PRINT],
        )
    )
    return (
        f"The face detector {result.detector} found the printed face in {printed} of "
        f"{pooled.pictures:,} attack pictures, and the real face in {real}. A system that takes "
        f"the largest face would pick the print in {largest} of them, and one that takes the most "
        f"confident detection in {surest}."
    )


def detection_tables(results: Sequence[DetectorResult]) -> list[Block]:
    failures = failure_tables({result.detector: result.failures for result in results})
    return [_rates_table(results), _policy_table(results), *failures]


def _rates_table(results: Sequence[DetectorResult]) -> Table:
    header = [f"{r.detector} {column}" for r in results for column in ("found", "confidence")]
    rows: list[list[Cell]] = []
    for scenarios in zip(*(result.scenarios for result in results), strict=True):
        for role in (Role.REAL, Role.PRINT):
            row: list[Cell] = [scenarios[0].scenario, max(s.pictures for s in scenarios), str(role)]
            rates: list[FaceRates] = [getattr(scenario, role) for scenario in scenarios]
            for rate in rates:
                row += [percent(rate.found), rate.confidence and round(rate.confidence, 2)]
            found = [rate.found for rate in rates if rate.found is not None]
            rows.append([*row, percent(share(sum(found), len(found)))])
    dropped = ", ".join(f"{r.detector} {r.size_outliers} of {r.detections}" for r in results)
    note = f"Confidence is min-max normalised for each detector. Size outliers dropped: {dropped}."
    return Table(
        "Faces found",
        ["Scenario", "Pictures", "Face", *header, "Mean found"],
        rows,
        note,
        key_columns=3,
    )


def _policy_table(results: Sequence[DetectorResult]) -> Table:
    columns = [(policy, role) for policy in results[0].scenarios[0].picks for role in Role]
    header = [f"{policy.replace('_', ' ').capitalize()}: {role}" for policy, role in columns]
    rows: list[list[Cell]] = [
        [result.detector, s.scenario, *(percent(s.picks[policy][role]) for policy, role in columns)]
        for result in results
        for s in result.scenarios
    ]
    note = "In the remaining pictures the policy picks something else, or nothing was found."
    return Table(
        "The face that a policy picks", ["Detector", "Scenario", *header], rows, note, key_columns=2
    )
