"""`audit matching`: how often printed faces match their targets, with and without our check."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from faceproof import metrics
from faceproof.arguments import as_list
from faceproof.audit.systems.acquisition import (
    Acquisition,
    AuditedMatcher,
    PictureRequest,
    PictureRequests,
    acquire,
)
from faceproof.audit.systems.bonafide import (
    BonaFideScores,
    compare_bonafide,
    parse_fmr,
    require_within_limit,
)
from faceproof.audit.systems.matching_figures import (
    AttackRates,
    MatcherPoint,
    MatcherResult,
    MatchingFigures,
    matching_plots,
    matching_tables,
)
from faceproof.audit.systems.outcome import Audit, share
from faceproof.audit.systems.roles import named_cell
from faceproof.datasets.manifest import BONAFIDE, Sample, portable_path, read_manifest
from faceproof.errors import InputError
from faceproof.faces.matching.registry import DEFAULT_TIMEOUT
from faceproof.metrics.intervals import Cohort, apcer_intervals
from faceproof.pipeline.check import Checker, ProfileSource, read_profile
from faceproof.report import ReportSection, require_plots, require_report_file
from faceproof.types import Floats, Kind, Verdict

KNOWN, UNKNOWN = "known", "unknown"


@dataclass(frozen=True)
class _Attack:
    """`probe` and `printed_photo` are request numbers."""

    probe: int
    species: str
    target: str
    printed_photo: int | None


@dataclass
class _Trials:
    """The comparisons of one species with one kind of reference."""

    attacks: list[_Attack] = field(default_factory=list)
    references: list[list[int]] = field(default_factory=list)

    def each(self, values: Sequence[object]) -> np.ndarray:
        """One value an attack, repeated for each of its comparisons."""
        return np.repeat(np.array(values), [len(numbers) for numbers in self.references])

    def compare(self, system: AuditedMatcher) -> Floats:
        pairs = zip(self.references, self.attacks, strict=True)
        return np.concatenate([system.compare(numbers, attack.probe) for numbers, attack in pairs])


def audit_matching(
    manifest: Path | str,
    *,
    matchers: Sequence[str] | str = "dlib",
    references: Sequence[Path | str] | Path | str = (),
    fmr: Sequence[float | str] | float | str = (0.001, 0.01),
    check: bool = True,
    profile: ProfileSource = None,
    timeout: float = DEFAULT_TIMEOUT,
    save_embeddings: Path | str | None = None,
    report: Path | str | None = None,
    workers: int | None = None,
) -> Audit[MatchingFigures]:
    """`references` are manifests of further bona fide photos: the targets', and anyone else's."""
    if report:
        require_report_file(report)
        require_plots()
    targets = sorted({parse_fmr(rate) for rate in as_list(fmr)})
    samples = read_manifest(manifest)
    check = check and any(sample.is_attack for sample in samples)
    requests = PictureRequests()
    requests.add_bonafide(samples, checked=check)
    captures = list(requests.subjects)
    requests.add_references(references)
    require_within_limit(requests.subjects)
    attacks = list(dict.fromkeys(_attack(requests, s, check) for s in samples if s.is_attack))
    profile = read_profile(profile)
    if check:
        Checker.load((), profile, Kind.LIVE)
    photos = requests.by_subject()
    results, plots = [], []
    with acquire(
        requests.all,
        matchers,
        timeout=timeout,
        always_seen=_possible_copies(attacks, photos),
        profile=profile,
        save_embeddings=save_embeddings,
        workers=workers,
    ) as (systems, acquisitions):
        trials = _plan(attacks, photos, acquisitions)
        cleared = np.array([s.verdict is Verdict.CLEAR for s in acquisitions]) if check else None
        for system in systems:
            bonafide = compare_bonafide(system, requests.subjects)
            scores = {key: group.compare(system) for key, group in trials.items()}
            measure = _Measure(bonafide, trials, scores, requests.subjects, captures, cleared)
            results.append(measure.result(system, attacks, targets))
            if report:
                plots += matching_plots(system.name, bonafide, scores)
    probes = [attack.probe for attack in attacks]
    verdicts = {
        label: dict(Counter(str(acquisitions[number].verdict) for number in numbers))
        for label, numbers in ((BONAFIDE, captures), ("attack", probes))
    }
    figures = MatchingFigures(results, verdicts if check else None, _notes(attacks, trials))
    sections = [ReportSection("Face matching", [*matching_tables(figures), *plots])]
    return Audit.of(figures, "Face matching under attack", sections, report)


def _attack(requests: PictureRequests, sample: Sample, check: bool) -> _Attack:
    target, photo = sample.get("target"), portable_path(named_cell(sample, "target_image"))
    if not target and not photo:
        raise InputError(
            f"{sample.path}: an attack row needs a `target` (the printed person) or a "
            "`target_image` (the printed photo); for morphs use `audit morphs`"
        )
    printed = (
        requests.add(PictureRequest(Sample(sample.folder, {"path": photo}))) if photo else None
    )
    probe = requests.add(PictureRequest(sample, printed=True, checked=check))
    return _Attack(probe, sample.get("species") or "attack", target or photo, printed)


def _possible_copies(attacks: Sequence[_Attack], photos: Mapping[str, list[int]]) -> set[int]:
    """The printed photos, and those of their targets, of which one may be the same photo."""
    return {
        number
        for attack in attacks
        if attack.printed_photo is not None
        for number in (attack.printed_photo, *photos.get(attack.target, ()))
    }


def _plan(
    attacks: Sequence[_Attack], photos: Mapping[str, list[int]], acquisitions: Sequence[Acquisition]
) -> dict[tuple[str, str], _Trials]:
    """The known reference is the printed photo; unknown ones are the target's other photos."""
    trials: dict[tuple[str, str], _Trials] = {}
    for attack in attacks:
        known = [] if attack.printed_photo is None else [attack.printed_photo]
        unknown = [
            number
            for number in photos.get(attack.target, ())
            if not any(
                number == k or acquisitions[number].is_copy_of(acquisitions[k]) for k in known
            )
        ]
        for kind, numbers in ((KNOWN, known), (UNKNOWN, unknown)):
            if numbers:
                group = trials.setdefault((attack.species, kind), _Trials())
                group.attacks.append(attack)
                group.references.append(numbers)
    return trials


def _notes(attacks: Sequence[_Attack], trials: Mapping[tuple[str, str], _Trials]) -> list[str]:
    remedies = {
        KNOWN: "name the printed photo in `target_image`",
        UNKNOWN: "list other photos of each `target` as its `subject`, here or in --references",
    }
    notes = []
    for kind, remedy in remedies.items():
        tried = sum(len(group.attacks) for key, group in trials.items() if key[1] == kind)
        if missing := len(attacks) - tried:
            notes.append(f"{missing} of {len(attacks)} attacks have no {kind} reference: {remedy}.")
    return notes


@dataclass(frozen=True)
class _Measure:
    """One matcher's scores. `cleared` says for each request whether our check let it through."""

    bonafide: BonaFideScores
    trials: Mapping[tuple[str, str], _Trials]
    scores: Mapping[tuple[str, str], Floats]
    subjects: Mapping[int, str]
    captures: Sequence[int]
    cleared: np.ndarray | None

    def result(
        self, system: AuditedMatcher, attacks: Sequence[_Attack], targets: Sequence[float]
    ) -> MatcherResult:
        mated, impostors = self.bonafide.mated, self.bonafide.impostors
        probes = {attack.probe for attack in attacks}
        printed = {a.printed_photo for a in attacks if a.printed_photo is not None}
        groups = {BONAFIDE: printed.union(self.subjects), "attack": probes}
        return MatcherResult(
            matcher=system.name,
            pictures={label: len(numbers) for label, numbers in groups.items()},
            failures_to_acquire={
                label: len(numbers - system.templates.keys()) for label, numbers in groups.items()
            },
            failures=dict(system.failures),
            mated=mated.size,
            non_mated=impostors.size,
            eer=metrics.eer(-mated, impostors) if mated.size and impostors.size else None,
            points=[self._point(target) for target in targets],
        )

    def _point(self, target: float) -> MatcherPoint:
        if shortfall := self.bonafide.shortfall(target):
            return MatcherPoint(target, note=shortfall)
        threshold = self.bonafide.threshold(target)
        passing = None if self.cleared is None else [n for n in self.captures if self.cleared[n]]
        return MatcherPoint(
            target,
            threshold=threshold,
            fmr=self.bonafide.fmr(threshold),
            fnmr=self.bonafide.fnmr(threshold),
            false_rejection=self._rejection(threshold, self.captures),
            false_rejection_with_check=(
                None if passing is None else self._rejection(threshold, passing)
            ),
            attacks=[self._attack_rates(key, threshold) for key in self.trials],
        )

    def _rejection(self, threshold: float, passing: Sequence[int]) -> float | None:
        """Each capture tries every other photo of its subject; any failure is a rejection."""
        photos = Counter(self.subjects.values())
        attempts = sum(photos[self.subjects[number]] - 1 for number in self.captures)
        matched = self.bonafide.mated_pairs[self.bonafide.mated > threshold]
        return share(attempts - np.isin(matched, passing).sum(), attempts)

    def _attack_rates(self, key: tuple[str, str], threshold: float) -> AttackRates:
        trials, scores = self.trials[key], self.scores[key]
        completed, matched = ~np.isnan(scores), scores > threshold
        interval = with_check = None
        if completed.any():
            people = np.unique([attack.target for attack in trials.attacks], return_inverse=True)[1]
            cohort = Cohort.of(-scores[completed], trials.each(people.tolist())[completed])
            (interval,) = apcer_intervals(cohort, [-threshold])
        if self.cleared is not None:
            passed = self.cleared[trials.each([attack.probe for attack in trials.attacks])]
            with_check = float((matched & passed).mean())
        return AttackRates(
            *key,
            attempted=scores.size,
            completed=int(completed.sum()),
            iapmr=share(matched.sum(), completed.sum()),
            iapmr_interval=interval,
            acceptance=float(matched.mean()),
            acceptance_with_check=with_check,
        )
