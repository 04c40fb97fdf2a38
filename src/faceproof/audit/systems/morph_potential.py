"""`audit morphs`: how often a morph passes as all of its contributors."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from faceproof.audit.systems.acquisition import (
    AuditedMatcher,
    PictureRequest,
    PictureRequests,
    acquire,
)
from faceproof.audit.systems.bonafide import compare_bonafide, parse_fmr, require_within_limit
from faceproof.audit.systems.morph_rates import Attempts, MorphScores, attack_potential
from faceproof.audit.systems.morph_score_files import read_morph_scores
from faceproof.audit.systems.outcome import Audit, Block, failure_tables, percent
from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.errors import InputError
from faceproof.evaluation.criteria import parse_rate
from faceproof.faces.matching.registry import DEFAULT_TIMEOUT
from faceproof.report import (
    Cell,
    Percent,
    ReportSection,
    Table,
    distribution_plot,
    require_plots,
    require_report_file,
)
from faceproof.tables.read import column_key

ALL = "all"
CONTRIBUTOR_COLUMN = re.compile(r"subject\d*")


@dataclass(frozen=True)
class MorphRates:
    """RMMR is MMPMR plus FNMR, so it needs bona fide mated pairs or a given FNMR."""

    species: str
    morphs: int
    mmpmr: float
    prodavg_mmpmr: float
    rmmr: float | None


@dataclass(frozen=True)
class SystemResult:
    """`rates` has all morphs first, then each species if there are several."""

    system: str
    threshold: float
    fmr: float | None
    fnmr: float | None
    failed_attempts: int
    failures: dict[str, int]
    rates: list[MorphRates]


@dataclass(frozen=True)
class MorphFigures:
    """In `map`, rows are attempts and columns are systems."""

    map: list[list[float]]
    map_by_species: dict[str, list[list[float]]]
    systems: list[SystemResult]
    notes: list[str]


@dataclass(frozen=True)
class _Scored:
    """Every system's scores for the same morphs, whose species are `species`."""

    systems: list[MorphScores]
    species: list[str]
    failures: dict[str, dict[str, int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def audit_morphs(
    manifest: Path | str | None = None,
    *,
    scores: Path | str | None = None,
    matchers: Sequence[str] | str = (),
    references: Sequence[Path | str] | Path | str = (),
    attempts: str | None = None,
    fmr: float | str | None = None,
    thresholds: Mapping[str, float] | None = None,
    fnmr: Mapping[str, float | str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    save_embeddings: Path | str | None = None,
    report: Path | str | None = None,
    workers: int | None = None,
) -> Audit[MorphFigures]:
    """From a manifest and `matchers` (default dlib), or from a folder of `scores`.

    `attempts` is a pattern for the paths of the bona fide photos that try each morph. A system's
    threshold is set at `fmr` (default 0.1%) unless `thresholds` gives its similarity by name.
    """
    if report:
        require_report_file(report)
        require_plots()
    if (manifest is None) == (scores is None):
        raise InputError("give either a manifest or --scores, a folder of score files")
    if manifest is not None:
        target, given = parse_fmr(0.001 if fmr is None else fmr), thresholds or {}
        requests, morphs, notes = _plan(manifest, references, attempts)
        with acquire(
            requests.all,
            matchers or "dlib",
            timeout=timeout,
            save_embeddings=save_embeddings,
            workers=workers,
        ) as (systems, _):
            _require_known(given, [system.name for system in systems])
            compared = [_score(s, morphs, requests, target, given.get(s.name)) for s in systems]
        failures = {system.name: dict(system.failures) for system in systems}
        scored = _Scored(compared, [morph.species for morph in morphs.values()], failures, notes)
    elif matchers or references or attempts or thresholds or save_embeddings or fmr is not None:
        raise InputError("--scores brings its own systems and thresholds; only --fnmr goes with it")
    else:
        compared = read_morph_scores(Path(scores or "."))
        scored = _Scored(compared, [ALL] * len(compared[0].attempts))
    figures = _measure(scored, {name: parse_rate(rate) for name, rate in (fnmr or {}).items()})
    blocks = _tables(figures) + (_plots(scored) if report else [])
    return Audit.of(figures, "Morphing attack potential", [ReportSection("Morphs", blocks)], report)


@dataclass(frozen=True)
class _Morph:
    """`attempts` holds each contributor's photos, as request numbers."""

    species: str
    attempts: list[list[int]]


def _plan(
    manifest: Path | str, references: Sequence[Path | str] | Path | str, pattern: str | None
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
        raise InputError(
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
    threshold: float | None,
) -> MorphScores:
    bonafide = compare_bonafide(system, requests.subjects)
    if threshold is None:
        if shortfall := bonafide.shortfall(fmr):
            failed = "".join(f" ({n} failed: {c})" for c, n in system.failures.most_common(1))
            raise InputError(
                f"{system.name}: {shortfall}{failed}. Add photos with --references, ask for a "
                f"higher --fmr, or give --threshold {system.name}=SIMILARITY"
            )
        threshold = bonafide.threshold(fmr)
    elif not math.isfinite(threshold):
        raise InputError(f"the threshold of {system.name} must be a finite number")
    attempts: Attempts = [
        [system.compare(photos, number) for photos in morph.attempts]
        for number, morph in morphs.items()
    ]
    rates = bonafide.fmr(threshold), bonafide.fnmr(threshold)
    return MorphScores(system.name, attempts, threshold, *rates)


def _require_known(settings: Mapping[str, object], names: Sequence[str]) -> None:
    if unknown := settings.keys() - set(names):
        raise InputError(f"no system is named {min(unknown)!r}; there are: {', '.join(names)}")


def _measure(scored: _Scored, fnmr: Mapping[str, float]) -> MorphFigures:
    _require_known(fnmr, [system.name for system in scored.systems])
    systems = [
        replace(system, fnmr=fnmr.get(system.name, system.fnmr)) for system in scored.systems
    ]
    species = np.array(scored.species)
    kinds = {kind: species == kind for kind in dict.fromkeys(scored.species)}
    kinds = kinds if len(kinds) > 1 else {}
    matches = np.array([system.matches() for system in systems])
    results = []
    for system, matched in zip(systems, matches, strict=True):
        chances, rates = system.pass_chances(), []
        for kind, chosen in [(ALL, np.ones(species.size, bool)), *kinds.items()]:
            mmpmr = float((matched[chosen] > 0).mean())
            rmmr = None if system.fnmr is None else mmpmr + system.fnmr
            rates.append(
                MorphRates(kind, int(chosen.sum()), mmpmr, float(chances[chosen].mean()), rmmr)
            )
        failed = sum(int(np.isnan(s).sum()) for morph in system.attempts for s in morph)
        causes = scored.failures.get(system.name, {})
        results.append(
            SystemResult(
                system.name, system.threshold, system.fmr, system.fnmr, failed, causes, rates
            )
        )
    tried = {s.size for system in systems for morph in system.attempts for s in morph}
    notes = list(scored.notes)
    if len(tried) > 1:
        notes.append(
            f"Contributors have {min(tried)} to {max(tried)} attempts, so rows after row "
            f"{min(tried)} of the matrix understate the attack potential."
        )
    if any(system.fnmr is None for system in systems):
        notes.append("RMMR needs a system's FNMR: give it with --fnmr NAME=RATE.")
    by_species = {
        k: attack_potential(matches[:, chosen], max(tried)) for k, chosen in kinds.items()
    }
    return MorphFigures(attack_potential(matches, max(tried)), by_species, results, notes)


def _tables(figures: MorphFigures) -> list[Block]:
    systems = figures.systems
    points: list[list[Cell]] = [
        [s.system, s.threshold, percent(s.fmr), percent(s.fnmr), s.failed_attempts] for s in systems
    ]
    rates: list[list[Cell]] = [
        [s.system, r.species, r.morphs, *map(percent, (r.mmpmr, r.prodavg_mmpmr, r.rmmr))]
        for s in systems
        for r in s.rates
    ]
    matrices = {"": figures.map} | {f": {k}": m for k, m in figures.map_by_species.items()}
    columns = [f"{count} of {len(systems)} systems" for count in range(1, len(systems) + 1)]
    return [
        *figures.notes,
        Table(
            "Thresholds",
            ["System", "Threshold", "FMR", "FNMR", "Failed attempts"],
            points,
            "A similarity over the threshold is a match; distances are negated. "
            "A failed attempt is no match.",
        ),
        Table(
            "Match rates", ["System", "Species", "Morphs", "MMPMR", "ProdAvg-MMPMR", "RMMR"], rates
        ),
        *(
            Table(
                f"Morphing Attack Potential{which}",
                ["Attempts", *columns],
                [[count, *map(Percent, row)] for count, row in enumerate(matrix, start=1)],
                ""
                if which
                else "Morphs that every contributor matches in at least so many "
                "attempts, on at least so many systems.",
            )
            for which, matrix in matrices.items()
        ),
        *failure_tables({system.system: system.failures for system in systems}),
    ]


def _plots(scored: _Scored) -> list[Block]:
    plots: list[Block] = []
    for system in scored.systems:
        weakest: dict[str, list[float]] = {}
        for species, morph in zip(scored.species, system.attempts, strict=True):
            best = [np.fmax.reduce(scores, initial=-np.inf) for scores in morph]
            weakest.setdefault(species, []).append(min(best))
        title = f"{system.name}: the weaker contributor's best attempt"
        plots.append(distribution_plot(title, weakest, system.threshold, "Similarity"))
    return plots
