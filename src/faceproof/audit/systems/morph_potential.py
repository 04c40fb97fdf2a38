"""`audit morphs`: how often a morph passes as all of its contributors.

The matrix is that of its authors' script, MatteoFerrara/Morphing-Attack-Potential.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from faceproof.arguments import File, OneOrMany, as_list
from faceproof.audit.systems.acquisition import (
    AuditedMatcher,
    PictureRequest,
    PictureRequests,
    acquire,
    describe_matchers,
)
from faceproof.audit.systems.bonafide import compare_bonafide, parse_fmr, require_within_limit
from faceproof.audit.systems.morph_figures import (
    MorphFigures,
    MorphRates,
    SystemResult,
    morph_findings,
    morph_plot,
    morph_tables,
)
from faceproof.audit.systems.morph_rates import MorphScores, attack_potential
from faceproof.audit.systems.morph_score_files import read_morph_scores
from faceproof.audit.systems.outcome import Audit, nothing_measured, require_report
from faceproof.audit.systems.thresholds import (
    BySystem,
    by_system,
    read_threshold,
    require_fitting_threshold,
    require_similarities,
    warn_of_ties,
)
from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.errors import InputError
from faceproof.evaluation.criteria import parse_rate
from faceproof.faces.matching.registry import DEFAULT_TIMEOUT
from faceproof.report import Report, ReportSection, describe_options, logged_warnings
from faceproof.tables.cells import column_key

ALL = "all"
DEFAULT_FMR = 0.001
CONTRIBUTOR_COLUMN = re.compile(r"subject\d*")


@dataclass(frozen=True)
class _Scored:
    """Every system's scores for the same morphs, whose species are `species`."""

    systems: list[MorphScores]
    species: list[str]
    tested: dict[str, str]
    failures: dict[str, dict[str, int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def audit_morphs(
    manifest: File | None = None,
    *,
    scores: File | None = None,
    matchers: OneOrMany[str] = (),
    references: OneOrMany[File] = (),
    attempts: str | None = None,
    fmr: float | str | None = None,
    thresholds: BySystem = None,
    fnmr: BySystem = None,
    timeout: float = DEFAULT_TIMEOUT,
    save_embeddings: File | None = None,
    report: File | None = None,
    title: str | None = None,
    workers: int | None = None,
) -> Audit[MorphFigures]:
    """Measure MMPMR, ProdAvg-MMPMR, RMMR and the Morphing Attack Potential matrix.

    Args:
        manifest: Morphs with `subject` and `subject2`, and bona fide photos with `subject`.
        scores: Instead, a folder with `FRS_Info.json` and a score file for each system.
        matchers: `dlib` (default), `arcface`, `python:FILE`, `command:LINE`, `scores:FILE` or
            `embeddings:FILE`.
        references: Manifests of further bona fide photos.
        attempts: Only photos whose path fits this pattern try the morphs, such as `*_08.jpg`.
        fmr: The false match rate that thresholds are set for. By default 0.1%.
        thresholds: Instead, systems' own thresholds by name, such as `{"vendor": 0.4932}`.
        fnmr: Systems' false non-match rates by name, for RMMR where no pairs measure them.
        timeout: Seconds for one call of a plug-in or command.
        save_embeddings: A folder to keep each matcher's embeddings in.
        report: An HTML file to write, with plots.
        title: The report's heading.
        workers: The number of processes. By default, one for each core.

    Raises:
        InputError: An input cannot be used, or nothing was measured for one of the systems.

    Example:
        >>> audit = faceproof.audit.morphs("morphs/manifest.csv", attempts="*_08.jpg")
        >>> print(audit.figures.systems[0].rates[0].mmpmr, audit.figures.map)
    """
    require_report(report)
    if (manifest is None) == (scores is None):
        raise InputError("give either a manifest or --scores, a folder of score files")
    matchers, references = as_list(matchers), as_list(references)
    with logged_warnings() as warnings:
        if manifest is not None:
            target = parse_fmr(DEFAULT_FMR if fmr is None else fmr)
            requests, morphs, notes = _plan(manifest, references, attempts)
            with acquire(
                requests.all,
                matchers or "dlib",
                timeout=timeout,
                save_embeddings=save_embeddings,
                workers=workers,
            ) as (systems, _):
                given = by_system("--threshold", thresholds, [system.name for system in systems])
                compared = [_score(s, morphs, requests, target, given.get(s.name)) for s in systems]
            tested = {
                "Data": f"{manifest}: {len(morphs):,} morphs. {requests.describe_bonafide()}",
                "Matchers": describe_matchers(systems),
            }
            failures = {system.name: dict(system.failures) for system in systems}
            scored = _Scored(
                compared, [m.species for m in morphs.values()], tested, failures, notes
            )
        elif matchers or references or attempts or thresholds or save_embeddings or fmr is not None:
            raise InputError(
                "--scores brings its own systems and thresholds; only --fnmr goes with it"
            )
        else:
            scored = _read_folder(Path(scores or "."), fnmr)
    figures = _measure(scored, fnmr)
    options = describe_options(references=references, fmr=fmr, threshold=thresholds, fnmr=fnmr)
    plots = [morph_plot(system, scored.species) for system in scored.systems if report]
    page = Report(
        title or "Morphing attack potential",
        [ReportSection("Results", [*morph_tables(figures), *plots])],
        morph_findings(figures),
        scored.tested | {"Options": options, "Filters": describe_options(attempts=attempts)},
        [*figures.notes, *warnings],
    )
    return Audit.of(figures, page, report)


def _read_folder(folder: Path, fnmr: BySystem) -> _Scored:
    systems = read_morph_scores(folder)
    names = [system.name for system in systems]
    for system in systems:
        _require_scores(system)
        warn_of_ties(system.name, system.threshold, system.similarities)
        # An FNMR is the user's word that the system accepts people at this threshold.
        if system.name not in by_system("--fnmr", fnmr, names):
            require_fitting_threshold(
                system.name, system.units, system.threshold, None, system.similarities
            )
    morphs = len(systems[0].attempts)
    tested = {"Data": f"{folder}: scores of {morphs:,} morphs.", "Matchers": "; ".join(names)}
    return _Scored(systems, [ALL] * morphs, tested)


@dataclass(frozen=True)
class _Morph:
    """`attempts` holds each contributor's photos, as request numbers."""

    species: str
    attempts: list[list[int]]


def _plan(
    manifest: File, references: OneOrMany[File], pattern: str | None
) -> tuple[PictureRequests, dict[int, _Morph], list[str]]:
    samples = read_manifest(manifest)
    requests = PictureRequests()
    requests.add_bonafide(samples)
    requests.add_references(references)
    require_within_limit(requests.subjects)

    def is_attempt(number: int) -> bool:
        return not pattern or PurePosixPath(requests.all[number].sample.get("path")).match(pattern)

    photos = {
        subject: list(filter(is_attempt, ns)) for subject, ns in requests.by_subject().items()
    }
    attacks = [sample for sample in samples if sample.is_attack]
    morphs, left_out = {}, 0
    for sample in attacks:
        attempts = [photos.get(subject, []) for subject in _contributors(sample)]
        if all(attempts):
            morphs[requests.add(PictureRequest(sample))] = _Morph(
                sample.get("species") or "morph", attempts
            )
        else:
            left_out += 1
    if not morphs:
        matching = f" that matches {pattern!r}" if pattern else ""
        raise nothing_measured(
            f"{manifest} has no morph whose contributors all have a bona fide photo{matching}; "
            "list their photos by `subject`, here or in --references"
        )
    notes = []
    if left_out:
        notes.append(f"{left_out} morphs are left out: a contributor has no photo to try.")
    if not pattern:
        notes.append(
            "Every bona fide photo of a contributor is an attempt. The photo that a morph was made "
            "from matches too easily; leave it out with --attempts."
        )
    return requests, morphs, notes


def _contributors(sample: Sample) -> list[str]:
    cells = sample.columns.items()
    people = [
        cell for name, cell in cells if cell and CONTRIBUTOR_COLUMN.fullmatch(column_key(name))
    ]
    if len(set(people)) < 2:
        raise InputError(f"{sample.path}: a morph needs two people, in `subject` and `subject2`")
    return list(dict.fromkeys(people))


def _score(
    system: AuditedMatcher,
    morphs: Mapping[int, _Morph],
    requests: PictureRequests,
    fmr: float,
    given: float | str | None,
) -> MorphScores:
    units, threshold = read_threshold(system.name, system.matcher, given)
    bonafide = compare_bonafide(system, requests.subjects)
    attempts = [
        [system.compare(photos, number) for photos in morph.attempts]
        for number, morph in morphs.items()
    ]
    scores = MorphScores(system.name, attempts, np.nan, units)
    _require_scores(scores, system.failures)
    require_similarities(system.name, bonafide)
    if threshold is not None:
        warn_of_ties(system.name, threshold, scores.similarities)
    elif shortfall := bonafide.shortfall(fmr):
        raise nothing_measured(
            f"{system.name}: {shortfall}. Add photos with --references, ask for a higher --fmr, "
            f"or give --threshold {system.name}=VALUE",
            system.failures,
        )
    else:
        threshold = bonafide.threshold(fmr)
    require_fitting_threshold(system.name, units, threshold, bonafide, scores.similarities)
    rates = bonafide.fmr(threshold), bonafide.fnmr(threshold)
    return MorphScores(system.name, attempts, threshold, units, *rates)


def _require_scores(system: MorphScores, failures: Mapping[str, int] | None = None) -> None:
    if not system.is_scored().any():
        raise nothing_measured(
            f"no morph has a score of {system.name} for each of its contributors", failures
        )


def _measure(scored: _Scored, fnmr: BySystem) -> MorphFigures:
    given = by_system("--fnmr", fnmr, [system.name for system in scored.systems])
    systems = [
        replace(system, fnmr=parse_rate(given[system.name])) if system.name in given else system
        for system in scored.systems
    ]
    species = np.array(scored.species)
    kinds = {kind: species == kind for kind in dict.fromkeys(scored.species)}
    kinds = kinds if len(kinds) > 1 else {}
    results = [_system_result(s, kinds, scored.failures.get(s.name, {})) for s in systems]
    tried = {s.size for system in systems for morph in system.attempts for s in morph}
    notes = scored.notes + [
        f"{system.name}: {unscored:,} of {species.size:,} morphs lack a score for a contributor. "
        "They count as no match, so the rates understate the attack potential."
        for system in systems
        if (unscored := int((~system.is_scored()).sum()))
    ]
    if len(tried) > 1:
        notes.append(
            f"Contributors have {min(tried)} to {max(tried)} attempts, so rows after row "
            f"{min(tried)} of the matrix understate the attack potential."
        )
    matches = np.array([system.matches() for system in systems])
    unmeasured = {r.species for result in results for r in result.rates if r.mmpmr is None}
    by_species = {
        kind: attack_potential(matches[:, chosen], max(tried))
        for kind, chosen in kinds.items()
        if kind not in unmeasured
    }
    return MorphFigures(attack_potential(matches, max(tried)), by_species, results, notes)


def _system_result(
    system: MorphScores, kinds: Mapping[str, np.ndarray], failures: dict[str, int]
) -> SystemResult:
    """`kinds` marks the morphs of each species."""
    is_scored, matches, chances = system.is_scored(), system.matches(), system.pass_chances()
    rates = []
    for kind, chosen in [(ALL, np.ones(is_scored.size, bool)), *kinds.items()]:
        mmpmr = prodavg = rmmr = None
        if is_scored[chosen].any():
            mmpmr, prodavg = float((matches[chosen] > 0).mean()), float(chances[chosen].mean())
            rmmr = None if system.fnmr is None else mmpmr + system.fnmr
        rates.append(MorphRates(kind, int(chosen.sum()), mmpmr, prodavg, rmmr))
    return SystemResult(
        system=system.name,
        threshold=system.units.threshold(system.threshold),
        scores_are=system.units.kind,
        fmr=system.fmr,
        fnmr=system.fnmr,
        failed_attempts=int(np.isnan(system.similarities).sum()),
        failures=failures,
        rates=rates,
    )
