"""What `audit dataset` finds."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from faceproof.audit.leakage.split_overlap import SplitOverlap
from faceproof.report import Cell, Percent, Plot, Report, ReportSection, Table
from faceproof.types import RESULT_SCHEMA

LISTED = 20
SUBJECTS, DUPLICATES = "subjects across splits", "duplicates across splits"


class Outcome(StrEnum):
    LEAK = "leak"
    NONE_FOUND = "none found"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class LeakCheck:
    outcome: Outcome
    detail: str


@dataclass(frozen=True)
class LabelLeak:
    """A rule, and the shares of bona fide samples and of one species that it is true of."""

    cue: str
    species: str
    rule: str
    bonafide: float
    attack: float
    p_value: float  # corrected for every rule that was tried


@dataclass(frozen=True)
class DatasetAudit:
    manifest: str
    samples: int
    checks: dict[str, LeakCheck]
    giveaways: list[LabelLeak]
    subjects_across_splits: list[SplitOverlap]
    duplicates_across_splits: list[SplitOverlap]
    unreadable: dict[str, str]

    @property
    def leaks(self) -> list[str]:
        """The names of the checks that found a leak."""
        return [name for name, check in self.checks.items() if check.outcome is Outcome.LEAK]

    def to_dict(self) -> dict[str, Any]:
        """What `audit dataset --json` prints."""
        return {"schema": RESULT_SCHEMA, "leaks": self.leaks, **asdict(self)}

    def page(self) -> Report:
        checks: list[list[Cell]] = [[n, c.outcome, c.detail] for n, c in self.checks.items()]
        rules: list[list[Cell]] = [
            [g.cue, g.species, g.rule, Percent(g.bonafide), Percent(g.attack), f"{g.p_value:.1g}"]
            for g in self.giveaways
        ]
        tables = [
            Table("Checks", ["Check", "Outcome", "Detail"], checks),
            Table(
                "Rules that give labels away",
                ["Cue", "Species", "Rule", "True of bona fide", "True of attacks", "p"],
                rules,
            ),
            _first("Subjects across splits", ["Subject", "Splits"], self.subjects_across_splits),
            _first("Duplicates across splits", ["Paths", "Splits"], self.duplicates_across_splits),
            Table("Unreadable pictures", ["Path", "Cause"], [*self.unreadable.items()][:LISTED]),
        ]
        found = f"Leaks: {', '.join(self.leaks)}." if self.leaks else "No leak was found."
        if self.unreadable:
            found += f" {len(self.unreadable):,} pictures could not be read and were left out."
        blocks: list[str | Table | Plot] = [*(table for table in tables if table.rows), found]
        return Report(
            "Data set audit", [ReportSection(f"{self.manifest}: {self.samples:,} samples", blocks)]
        )


def _first(title: str, header: list[str], overlaps: list[SplitOverlap]) -> Table:
    rows = [[", ".join(c.names), ", ".join(c.splits)] for c in overlaps[:LISTED]]
    note = f"The first {LISTED} of {len(overlaps):,}; --json lists all."
    return Table(title, header, rows, note * (len(overlaps) > LISTED))
