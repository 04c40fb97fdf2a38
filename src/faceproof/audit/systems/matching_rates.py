"""One matcher's rates in `audit matching`, from its scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from faceproof import metrics
from faceproof.audit.systems.acquisition import AuditedMatcher
from faceproof.audit.systems.bonafide import BonaFideScores, Groups
from faceproof.audit.systems.matching_figures import (
    AttackRates,
    MatcherGroup,
    MatcherPoint,
    MatcherResult,
)
from faceproof.audit.systems.outcome import nothing_measured, share
from faceproof.audit.systems.thresholds import (
    ScoreUnits,
    require_fitting_threshold,
    require_similarities,
    warn_of_ties,
)
from faceproof.datasets.labels import BONAFIDE
from faceproof.metrics.intervals import Cohort, apcer_intervals, bpcer_intervals
from faceproof.types import Floats

EVERY = slice(None)


@dataclass(frozen=True)
class PrintedAttack:
    """`probe` and `printed_photo` are request numbers."""

    probe: int
    species: str
    target: str
    printed_photo: int | None


@dataclass
class AttackComparisons:
    """The comparisons of one species with one kind of reference."""

    attacks: list[PrintedAttack] = field(default_factory=list)
    references: list[list[int]] = field(default_factory=list)

    @cached_property
    def probes(self) -> np.ndarray:
        """The attack's request number, for each comparison."""
        return np.repeat([attack.probe for attack in self.attacks], list(map(len, self.references)))

    @cached_property
    def targets(self) -> np.ndarray:
        """The attacked person, for each comparison."""
        return np.repeat([a.target for a in self.attacks], list(map(len, self.references)))

    def compare(self, system: AuditedMatcher) -> Floats:
        pairs = zip(self.references, self.attacks, strict=True)
        return np.concatenate([system.compare(numbers, attack.probe) for numbers, attack in pairs])


@dataclass(frozen=True)
class MatcherScores:
    """One matcher's scores. `cleared` says for each request whether our check let it through."""

    system: AuditedMatcher
    units: ScoreUnits
    bonafide: BonaFideScores
    trials: Mapping[tuple[str, str], AttackComparisons]
    scores: Mapping[tuple[str, str], Floats]
    subjects: Mapping[int, str]
    captures: Sequence[int]
    cleared: np.ndarray | None
    groups: Groups

    def result(
        self, attacks: Sequence[PrintedAttack], given: float | None, targets: Sequence[float]
    ) -> MatcherResult:
        """The rates at the `given` similarity, then at each target FMR."""
        system, mated, impostors = self.system, self.bonafide.mated, self.bonafide.impostors
        self._require_measurement(given, targets)
        points = [] if given is None else [self._point(None, given)]
        points += [
            MatcherPoint(target, note=shortfall)
            if (shortfall := self.bonafide.shortfall(target))
            else self._point(target, self.bonafide.threshold(target))
            for target in targets
        ]
        probes = {attack.probe for attack in attacks}
        printed = {a.printed_photo for a in attacks if a.printed_photo is not None}
        groups = {BONAFIDE: printed.union(self.subjects), "attack": probes}
        return MatcherResult(
            matcher=system.name,
            scores_are=self.units.kind,
            pictures={label: len(numbers) for label, numbers in groups.items()},
            failures_to_acquire={
                label: len(numbers - system.templates.keys()) for label, numbers in groups.items()
            },
            failures=dict(system.failures),
            mated=mated.size,
            non_mated=impostors.size,
            eer=metrics.eer(-mated, impostors) if mated.size and impostors.size else None,
            points=points,
        )

    def _require_measurement(self, given: float | None, targets: Sequence[float]) -> None:
        name, failures, bonafide = self.system.name, self.system.failures, self.bonafide
        attacks = np.concatenate([np.empty(0), *self.scores.values()])
        if attacks.size and np.isnan(attacks).all():
            raise nothing_measured(f"{name} scored no attack", failures)
        require_similarities(name, bonafide)
        if given is not None:
            if not (attacks.size or bonafide.mated.size or bonafide.impostors.size):
                raise nothing_measured(f"{name} scored no pair of pictures", failures)
            require_fitting_threshold(name, self.units, given, bonafide, attacks)
            warn_of_ties(name, given, np.concatenate([attacks, bonafide.mated]))
        elif not (shortfall := bonafide.shortfall(max(targets))):
            loosest = bonafide.threshold(max(targets))
            require_fitting_threshold(name, self.units, loosest, bonafide, attacks)
        elif not (bonafide.mated.size and bonafide.impostors.size):
            remedy = "Add photos with --references, or give --threshold"
            raise nothing_measured(f"{name}: {shortfall}. {remedy}", failures)

    def _point(self, target: float | None, threshold: float) -> MatcherPoint:
        passing = None if self.cleared is None else [n for n in self.captures if self.cleared[n]]
        return MatcherPoint(
            target,
            threshold=self.units.threshold(threshold),
            fmr=self.bonafide.fmr(threshold),
            fnmr=self.bonafide.fnmr(threshold),
            false_rejection=self._rejection(threshold, self.captures),
            false_rejection_with_check=(
                None if passing is None else self._rejection(threshold, passing)
            ),
            attacks=[self._attack_rates(key, threshold) for key in self.trials],
            by={column: self._group_rates(column, threshold) for column in self.groups},
        )

    def _group_rates(self, column: str, threshold: float) -> dict[str, MatcherGroup]:
        members: dict[str, list[int]] = {}
        for number, group in self.groups[column].items():
            members.setdefault(group, []).append(number)
        rates = {}
        for group, numbers in sorted(members.items()):
            pairs, interval = self.bonafide.within(column, group, numbers), None
            if pairs.mated.size:
                people = [self.subjects[number] for number in pairs.mated_pairs[:, 0]]
                (interval,) = bpcer_intervals(_cohort(pairs.mated, people), [-threshold])
            tried = {key: np.isin(each.probes, numbers) for key, each in self.trials.items()}
            rates[group] = MatcherGroup(
                mated=pairs.mated.size,
                fnmr=pairs.fnmr(threshold),
                fnmr_interval=interval,
                non_mated=pairs.impostors.size,
                fmr=pairs.fmr(threshold),
                attacks=[
                    self._attack_rates(k, threshold, of) for k, of in tried.items() if of.any()
                ],
            )
        return rates

    def _rejection(self, threshold: float, passing: Sequence[int]) -> float | None:
        """Each capture tries every other photo of its subject; any failure is a rejection."""
        photos = Counter(self.subjects.values())
        attempts = sum(photos[self.subjects[number]] - 1 for number in self.captures)
        matched = self.bonafide.mated_pairs[self.bonafide.mated > threshold]
        return share(attempts - np.isin(matched, passing).sum(), attempts)

    def _attack_rates(
        self, key: tuple[str, str], threshold: float, chosen: np.ndarray | slice = EVERY
    ) -> AttackRates:
        trials, scores = self.trials[key], self.scores[key][chosen]
        completed, matched = ~np.isnan(scores), scores > threshold
        interval = with_check = None
        if completed.any():
            people = trials.targets[chosen][completed]
            (interval,) = apcer_intervals(_cohort(scores[completed], people), [-threshold])
        if self.cleared is not None:
            with_check = float((matched & self.cleared[trials.probes[chosen]]).mean())
        return AttackRates(
            *key,
            attempted=scores.size,
            completed=int(completed.sum()),
            iapmr=share(matched.sum(), completed.sum()),
            iapmr_interval=interval,
            acceptance=float(matched.mean()),
            acceptance_with_check=with_check,
        )


def _cohort(similarities: Floats, people: ArrayLike) -> Cohort:
    return Cohort.of(-similarities, np.unique(people, return_inverse=True)[1])
