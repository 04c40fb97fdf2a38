"""What the audits of a face system return."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from faceproof.report import Percent, Plot, Report, ReportSection, Table
from faceproof.types import RESULT_SCHEMA

Figures = TypeVar("Figures")
Block = str | Table | Plot

CAUSES_SHOWN = 20


@dataclass(frozen=True)
class Audit(Generic[Figures]):
    """`figures` is a dataclass; `page` shows it, with plots only if a report was asked for."""

    figures: Figures
    page: Report

    @classmethod
    def of(
        cls,
        figures: Figures,
        title: str,
        sections: Sequence[ReportSection],
        report: Path | str | None,
    ) -> "Audit[Figures]":
        page = Report(title, sections)
        if report:
            page.write_html(Path(report))
        return cls(figures, page)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Rates are fractions."""
        return {"schema": RESULT_SCHEMA, **asdict(self.figures)}  # type: ignore[call-overload]

    def print(self) -> None:
        self.page.print()


def distinct_names(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, start=1)]


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def percent(fraction: float | None) -> Percent | None:
    return None if fraction is None else Percent(fraction)


def failure_tables(causes: Mapping[str, Mapping[str, int]]) -> list[Block]:
    """The commonest causes of failure for each system, if there were any."""
    rows: list[list[str | int]] = [
        [name, cause, count]
        for name, counts in causes.items()
        for cause, count in Counter(counts).most_common(CAUSES_SHOWN)
    ]
    return [Table("Failures", ["System", "Cause", "Count"], rows)] if rows else []
