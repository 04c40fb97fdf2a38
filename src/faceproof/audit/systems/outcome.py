"""What the audits of a face system share: their result, and what they say of failures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

from faceproof.arguments import File
from faceproof.errors import InputError
from faceproof.report import Block, Report, Table, require_plots, require_report_file
from faceproof.types import RESULT_SCHEMA

Figures = TypeVar("Figures")

CAUSES_SHOWN = 20


@dataclass(frozen=True)
class Audit(Generic[Figures]):
    """`figures` is a dataclass; `page` shows it, with plots only if a report was asked for."""

    figures: Figures
    page: Report = field(repr=False, compare=False)

    @classmethod
    def of(cls, figures: Figures, page: Report, report: File | None) -> "Audit[Figures]":
        if report:
            page.write_html(report)
        return cls(figures, page)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Rates are fractions."""
        figures = asdict(self.figures)  # type: ignore[call-overload]
        return {"schema": RESULT_SCHEMA, **figures, **self.page.to_dict()}

    def print(self) -> None:
        """The findings and tables, on standard output."""
        self.page.print()

    def _repr_html_(self) -> str:
        return self.page.html(standalone=False)


def require_report(report: File | None) -> None:
    """Refuse now a report that would fail once the work is done."""
    if report:
        require_report_file(report)
        require_plots()


def nothing_measured(cause: str, failures: Mapping[str, int] | None = None) -> InputError:
    """The error that takes the place of rates of 0%, with the commonest of the `failures`."""
    commonest = Counter(failures).most_common(1)
    failed = "".join(f"; the commonest failure ({n:,} times): {why}" for why, n in commonest)
    return InputError(f"nothing was measured: {cause}{failed}")


def distinct_names(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, start=1)]


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def failure_tables(causes: Mapping[str, Mapping[str, int]]) -> list[Block]:
    """The commonest causes of failure for each system, if there were any."""
    rows: list[list[str | int]] = [
        [name, cause, count]
        for name, counts in causes.items()
        for cause, count in Counter(counts).most_common(CAUSES_SHOWN)
    ]
    return [Table("Failures", ["System", "Cause", "Count"], rows)] if rows else []
