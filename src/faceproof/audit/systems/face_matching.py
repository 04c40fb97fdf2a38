"""`audit matching`: how often printed faces match their targets, with and without our check.

Ibsen et al., "Attacking Face Recognition with T-shirts", section IV-B.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from faceproof.arguments import File, OneOrMany, as_list
from faceproof.audit.systems.acquisition import (
    Acquisition,
    PictureRequest,
    PictureRequests,
    acquire,
    describe_matchers,
)
from faceproof.audit.systems.bonafide import (
    compare_bonafide,
    parse_fmr,
    require_within_limit,
)
from faceproof.audit.systems.groups import group_pictures
from faceproof.audit.systems.matching_figures import (
    KNOWN,
    UNKNOWN,
    MatchingFigures,
    matching_findings,
    matching_plots,
    matching_tables,
    matching_warnings,
)
from faceproof.audit.systems.matching_rates import AttackComparisons, MatcherScores, PrintedAttack
from faceproof.audit.systems.outcome import Audit, nothing_measured, require_report
from faceproof.audit.systems.roles import named_cell
from faceproof.audit.systems.thresholds import BySystem, by_system, read_threshold
from faceproof.datasets.manifest import BONAFIDE, Sample, portable_path, read_manifest
from faceproof.decision.profile import Profile, ProfileSource, profile_name, read_profile
from faceproof.errors import InputError
from faceproof.faces.matching.registry import DEFAULT_TIMEOUT
from faceproof.pipeline.check import Checker
from faceproof.report import Report, ReportSection, describe_options, logged_warnings
from faceproof.types import Kind, Verdict

DEFAULT_FMRS = (0.001, 0.01)


def audit_matching(
    manifest: File,
    *,
    matchers: OneOrMany[str] = "dlib",
    references: OneOrMany[File] = (),
    fmr: OneOrMany[float | str] | None = None,
    thresholds: BySystem = None,
    by: OneOrMany[str] = (),
    check: bool = True,
    profile: ProfileSource = None,
    timeout: float = DEFAULT_TIMEOUT,
    save_embeddings: File | None = None,
    report: File | None = None,
    title: str | None = None,
    workers: int | None = None,
) -> Audit[MatchingFigures]:
    """Measure how often printed faces match their targets, with and without our check in front.

    Args:
        manifest: Attacks with a `target` or `target_image`, and bona fide photos with a `subject`.
        matchers: `dlib`, `arcface`, `python:FILE`, `command:LINE`, `scores:FILE` or
            `embeddings:FILE`.
        references: Manifests of further bona fide photos: the targets', and anyone else's.
        fmr: The false match rates to set thresholds for, such as `"0.1%"`. By default 0.1% and 1%,
            for each matcher that has no threshold of its own.
        thresholds: Matchers' deployed thresholds by name, in their own units, such as
            `{"vendor": 0.4932}`; or the one number, if there is one matcher.
        by: Columns of the manifests to break the rates down by, such as `gender`.
        check: Also measure with faceproof's presentation check in front of the matcher.
        profile: That check's thresholds, from `calibrate`.
        timeout: Seconds for one call of a plug-in or command.
        save_embeddings: A folder to keep each matcher's embeddings in.
        report: An HTML file to write, with plots.
        title: The report's heading.
        workers: The number of processes. By default, one for each core.

    Raises:
        InputError: An input cannot be used, or nothing was measured for one of the matchers.

    Example:
        >>> audit = faceproof.audit.matching("lab.csv", matchers="scores:own.csv", thresholds=0.49)
        >>> print(audit.figures.results[0].points[0].attacks[0].iapmr)
    """
    require_report(report)
    references, by = as_list(references), as_list(by)
    rates = None if fmr is None else as_list(fmr)
    targets = sorted(set(map(parse_fmr, rates or DEFAULT_FMRS)))
    samples = read_manifest(manifest)
    check = check and any(sample.is_attack for sample in samples)
    requests = PictureRequests()
    requests.add_bonafide(samples, checked=check)
    captures = list(requests.subjects)
    requests.add_references(references)
    require_within_limit(requests.subjects)
    attacks = list(dict.fromkeys(_attack(requests, s, check) for s in samples if s.is_attack))
    photos = requests.by_subject()
    results, plots = [], []
    with logged_warnings() as warnings:
        groups = group_pictures(requests, {attack.probe: attack.target for attack in attacks}, by)
        check_profile = read_profile(profile)
        in_front = _describe_check(profile, check_profile) if check else "none"
        with acquire(
            requests.all,
            matchers,
            timeout=timeout,
            always_seen=_possible_copies(attacks, photos),
            profile=check_profile,
            save_embeddings=save_embeddings,
            workers=workers,
        ) as (systems, acquisitions):
            given = by_system("--threshold", thresholds, [system.name for system in systems])
            trials = _plan(attacks, photos, acquisitions)
            notes = _notes(attacks, trials)
            if attacks and not trials:
                raise nothing_measured(" ".join(notes))
            cleared = (
                np.array([a.verdict is Verdict.CLEAR for a in acquisitions]) if check else None
            )
            for system in systems:
                units, threshold = read_threshold(
                    system.name, system.matcher, given.get(system.name)
                )
                bonafide = compare_bonafide(system, requests.subjects, groups)
                scores = {key: group.compare(system) for key, group in trials.items()}
                measured = MatcherScores(
                    system,
                    units,
                    bonafide,
                    trials,
                    scores,
                    requests.subjects,
                    captures,
                    cleared,
                    groups,
                )
                wanted = targets if rates or threshold is None else []
                results.append(measured.result(attacks, threshold, wanted))
                if report:
                    plots += matching_plots(results[-1], units, bonafide, scores)
    probes = [attack.probe for attack in attacks]
    verdicts = {
        label: dict(Counter(str(acquisitions[number].verdict) for number in numbers))
        for label, numbers in ((BONAFIDE, captures), ("attack", probes))
    }
    figures = MatchingFigures(results, verdicts if check else None, notes)
    tested = {
        "Data": f"{manifest}: {len(attacks):,} attacks. {requests.describe_bonafide()}",
        "Matchers": describe_matchers(systems),
        "Check in front": in_front,
        "Options": describe_options(references=references, fmr=rates, threshold=thresholds, by=by),
    }
    page = Report(
        title or "Face matching under attack",
        [ReportSection("Results", [*matching_tables(figures), *plots])],
        matching_findings(figures),
        tested,
        [*notes, *matching_warnings(figures), *warnings],
    )
    return Audit.of(figures, page, report)


def _describe_check(source: ProfileSource, profile: Profile) -> str:
    """Also loads the check, so that a profile that does not fit is refused before any work."""
    models = Checker.load((), profile, Kind.LIVE).models_for(Kind.LIVE)
    name = profile_name(source, profile)
    thresholds = f"the profile {name}" if name else "default thresholds"
    return "; ".join([*(f"{each}, model {model}" for each, model in models.items()), thresholds])


def _attack(requests: PictureRequests, sample: Sample, check: bool) -> PrintedAttack:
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
    return PrintedAttack(probe, sample.get("species") or "attack", target or photo, printed)


def _possible_copies(attacks: Sequence[PrintedAttack], photos: Mapping[str, list[int]]) -> set[int]:
    """The printed photos, and those of their targets, of which one may be the same photo."""
    return {
        number
        for attack in attacks
        if attack.printed_photo is not None
        for number in (attack.printed_photo, *photos.get(attack.target, ()))
    }


def _plan(
    attacks: Sequence[PrintedAttack],
    photos: Mapping[str, list[int]],
    acquisitions: Sequence[Acquisition],
) -> dict[tuple[str, str], AttackComparisons]:
    """The known reference is the printed photo; unknown ones are the target's other photos."""
    trials: dict[tuple[str, str], AttackComparisons] = {}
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
                group = trials.setdefault((attack.species, kind), AttackComparisons())
                group.attacks.append(attack)
                group.references.append(numbers)
    return trials


def _notes(
    attacks: Sequence[PrintedAttack], trials: Mapping[tuple[str, str], AttackComparisons]
) -> list[str]:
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
