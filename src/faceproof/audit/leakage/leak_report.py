"""What `audit dataset` finds."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from faceproof.audit.leakage.split_overlap import SplitOverlap
from faceproof.report import Cell, Percent, Report, ReportSection, Table, plain_percent
from faceproof.types import RESULT_SCHEMA

LISTED = 20
SUBJECTS, DUPLICATES = "subjects across splits", "duplicates across splits"


class LeakOutcome(StrEnum):
    LEAK = "leak"
    NONE_FOUND = "none found"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class LeakCheck:
    outcome: LeakOutcome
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
    options: str = "none"

    @property
    def leaks(self) -> list[str]:
        """The names of the checks that found a leak."""
        return [name for name, check in self.checks.items() if check.outcome is LeakOutcome.LEAK]

    def to_dict(self) -> dict[str, Any]:
        """What `audit dataset --json` prints."""
        return {
            "schema": RESULT_SCHEMA,
            "leaks": self.leaks,
            **asdict(self),
            **self.page().to_dict(),
        }

    def _repr_html_(self) -> str:
        return self.page().html(standalone=False)

    def page(self, title: str | None = None) -> Report:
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
                "p is the chance of so wide a gap in a clean set, corrected for every rule tried.",
            ),
            _first("Subjects across splits", ["Subject", "Splits"], self.subjects_across_splits),
            _first("Duplicates across splits", ["Paths", "Splits"], self.duplicates_across_splits),
            Table("Unreadable pictures", ["Path", "Cause"], [*self.unreadable.items()][:LISTED]),
        ]
        skipped = [
            n for n, check in self.checks.items() if check.outcome is LeakOutcome.NOT_CHECKED
        ]
        warnings = [f"These checks could not run: {', '.join(skipped)}."] * bool(skipped)
        if self.unreadable:
            warnings.append(f"Unreadable pictures, which are left out: {len(self.unreadable):,}.")
        return Report(
            title or "Data set audit",
            [ReportSection("Results", [table for table in tables if table.rows])],
            self._findings(len(self.checks) - len(skipped)),
            {"Data": f"{self.manifest}: {self.samples:,} samples.", "Options": self.options},
            warnings,
        )

    def _findings(self, checks_run: int) -> list[str]:
        findings = []
        if cues := dict.fromkeys(leak.cue for leak in self.giveaways):
            plainest = max(self.giveaways, key=lambda leak: abs(leak.attack - leak.bonafide))
            findings.append(
                f"The set gives its labels away through {', '.join(cues)}, so a detector can score "
                f"well on it without detecting attacks. For example, “{plainest.rule}” is true of "
                f"{plain_percent(plainest.bonafide)} of bona fide samples and of "
                f"{plain_percent(plainest.attack)} of {plainest.species}."
            )
        if overlaps := [self.checks[n].detail for n in (SUBJECTS, DUPLICATES) if n in self.leaks]:
            findings.append(
                f"Its splits overlap: {' and '.join(overlaps)} are in more than one, so results on "
                "the test split will look too good."
            )
        return findings or [f"No leak was found. {checks_run} of {len(self.checks)} checks ran."]


def _first(title: str, header: list[str], overlaps: list[SplitOverlap]) -> Table:
    rows = [[", ".join(c.names), ", ".join(c.splits)] for c in overlaps[:LISTED]]
    note = f"The first {LISTED} of {len(overlaps):,}; --json lists all."
    return Table(title, header, rows, note * (len(overlaps) > LISTED))
