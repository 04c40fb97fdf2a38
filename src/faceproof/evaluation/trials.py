"""A detector's rows, sorted into the cohorts that error rates are measured on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from faceproof.datasets.labels import ATTACK, BONAFIDE, IMPOSTOR
from faceproof.datasets.scores import ScoreSet
from faceproof.errors import InputError
from faceproof.metrics.intervals import NO_SUBJECT, Cohort
from faceproof.tables.categories import Categories, Indices

MAX_SPECIES = 1000
MAX_GROUPS = 20_000
UNNAMED_SPECIES = "unspecified"


@dataclass(frozen=True, eq=False)
class Trials:
    """`hostile` samples are those to flag: attacks, or in a matcher's file the impostors."""

    rows: ScoreSet
    non_responses_as_errors: bool

    @cached_property
    def hostile_label(self) -> str:
        return IMPOSTOR if self.rows.has_label(IMPOSTOR).any() else ATTACK

    @property
    def is_comparison(self) -> bool:
        return self.hostile_label == IMPOSTOR

    @cached_property
    def bonafide(self) -> Cohort:
        return self._required(BONAFIDE)

    @cached_property
    def hostile(self) -> Cohort:
        return self._required(self.hostile_label)

    @cached_property
    def species(self) -> dict[str, Cohort]:
        """The hostile samples by species."""
        return {IMPOSTOR: self.hostile} if self.is_comparison else self.attacks

    @cached_property
    def attacks(self) -> dict[str, Cohort]:
        """Each attack species that has a score."""
        if len(self.attack_rows) == 1 and not self.is_comparison:
            return dict.fromkeys(self.attack_rows, self.hostile)
        cohorts = {name: self.cohort(rows) for name, rows in self.attack_rows.items()}
        return {name: cohort for name, cohort in cohorts.items() if cohort}

    @property
    def cohorts(self) -> list[Cohort]:
        """Between them, these hold every sample that counts."""
        return [self.bonafide, self.hostile, *(self.attacks.values() if self.is_comparison else ())]

    @cached_property
    def attack_rows(self) -> dict[str, Indices]:
        rows = self.labelled(ATTACK)
        groups = self._groups("species", self.rows.column("species").take(rows), MAX_SPECIES)
        unnamed = UNNAMED_SPECIES if len(groups) > 1 else ATTACK
        if unnamed in groups and "" in groups:
            groups[unnamed] = np.concatenate([groups[unnamed], groups.pop("")])
        return {name or unnamed: rows[members] for name, members in groups.items()}

    def groups(self, column: str) -> dict[str, Indices]:
        return self._groups(column, self.rows.column(column), MAX_GROUPS)

    def labelled(self, label: str, among: Indices | None = None) -> Indices:
        if among is None:
            return np.flatnonzero(self.rows.has_label(label))
        return among[self.rows.labels.take(among).where(label.__eq__)]

    def non_responses(self, rows: Indices) -> int:
        return int(np.isnan(self.rows.scores[rows]).sum())

    def cohort(self, rows: Indices) -> Cohort | None:
        """The samples of one class that count; None if there are none."""
        if not self.non_responses_as_errors:
            rows = rows[~np.isnan(self.rows.scores[rows])]
        if not rows.size:
            return None
        scores = self.rows.scores[rows]
        scores[np.isnan(scores)] = np.inf if self.rows.labels[rows[0]] == BONAFIDE else -np.inf
        return Cohort.of(scores, *(subjects[rows] for subjects in self._subjects))

    @cached_property
    def _subjects(self) -> list[NDArray[np.int32]]:
        columns = [self.rows.column(name) for name in ("subject", "subject2")]
        names = sorted({name for column in columns for name in column.names} | {""})
        numbers = np.append(NO_SUBJECT, np.random.default_rng(0).permutation(len(names) - 1))
        return [numbers.astype(np.int32)[column.codes_in(names)] for column in columns]

    def _required(self, label: str) -> Cohort:
        rows = self.labelled(label)
        if not rows.size:
            hint = "; `faceproof calibrate` needs only bona fide rows" * (label == ATTACK)
            raise InputError(
                f"{self.rows.name}: the column 'label' has no {label} row, "
                f"and error rates need both classes{hint}"
            )
        if not (cohort := self.cohort(rows)):
            raise InputError(
                f"{self.rows.name}: the column 'score' is empty in every {label} row, "
                f"from line {self.rows.lines[rows[0]]}"
            )
        return cohort

    def _groups(self, name: str, column: Categories, limit: int) -> dict[str, Indices]:
        if (values := len(column.present())) > limit:
            raise InputError(
                f"{self.rows.name}: {name!r} has {values:,} values; the limit is {limit:,}"
            )
        return (column if name.startswith("subject") else column.caseless()).groups()
