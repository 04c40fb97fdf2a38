"""`faceproof.audit.dataset`: does a set give its labels away, and do its splits overlap?"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from faceproof.arguments import File
from faceproof.audit.leakage import picture_measures
from faceproof.audit.leakage.label_rules import LabelRule, candidate_rules, p_value, strongest
from faceproof.audit.leakage.leak_report import (
    DUPLICATES,
    SUBJECTS,
    DatasetAudit,
    LabelLeak,
    LeakCheck,
    LeakOutcome,
)
from faceproof.audit.leakage.split_overlap import (
    SplitOverlap,
    pictures_across_splits,
    subjects_across_splits,
    subjects_of,
)
from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.errors import InputError
from faceproof.jobs import ordered_map
from faceproof.report import describe_options, require_report_file

Facts = TypeVar("Facts")
Measured = Mapping[str, picture_measures.Measures]  # by the manifest's path

FALSE_ALARM_RATE = 0.01  # for all cues, species and rules together
DEFAULT_SAMPLE = 1000
MIN_SAMPLES_PER_SPECIES = 20
SAME_PEOPLE_COUNT_AS = 30
ALL_ATTACKS = "all attacks"


def audit_dataset(
    manifest: File,
    *,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    report: File | None = None,
    title: str | None = None,
    workers: int | None = None,
) -> DatasetAudit:
    """Find out whether a set's files give their labels away, and whether its splits overlap.

    Args:
        manifest: A table with `path` and `label`, and optionally `species`, `subject` and `split`.
        sample: How many pictures' faces and borders are measured. Every file's header is read.
        seed: Chooses that sample.
        report: An HTML file to write.
        title: The report's heading.
        workers: The number of processes. By default, one for each core.

    Raises:
        InputError: The manifest cannot be used, or no check could run.

    Example:
        >>> audit = faceproof.audit.dataset("manifest.csv")
        >>> print(audit.leaks, audit.checks["JPEG tables"].detail)
    """
    samples = read_manifest(manifest)
    if report:
        require_report_file(report)
    in_splits = [row for row in samples if row.get("split")]
    if len({row.get("split") for row in in_splits}) < 2:
        in_splits = []
    read_facts = partial(picture_measures.read_file_facts, sketch=bool(in_splits))
    facts, unreadable = _read_each(read_facts, samples, "files", workers)
    if not facts:
        path, cause = next(iter(unreadable.items()))
        raise InputError(f"no picture in {manifest} can be read; {path}: {cause}")
    readable = [row for row in samples if row.get("path") in facts]
    drawn = _draw(readable, sample, random.Random(seed))
    pixels, damaged = _read_each(picture_measures.read_pixel_measures, drawn, "faces", workers)
    headers = {path: fact.measures for path, fact in facts.items()}
    checks, giveaways = _label_checks(
        _comparisons(picture_measures.FILE_CUES, readable, headers)
        | _comparisons(picture_measures.PIXEL_CUES, drawn, pixels)
    )

    subjects = subjects_across_splits(in_splits)
    sketched = [
        (row, fact.sketch)
        for row in in_splits
        if (fact := facts.get(row.get("path"))) and fact.sketch is not None
    ]
    duplicates = pictures_across_splits(*zip(*sketched, strict=True)) if sketched else []
    named = {subject for row in in_splits for subject in subjects_of(row)}
    checks[SUBJECTS] = _split_check(subjects, len(named), "subjects")
    checks[DUPLICATES] = _split_check(duplicates, len(sketched), "pictures")
    if all(check.outcome is LeakOutcome.NOT_CHECKED for check in checks.values()):
        raise InputError(
            f"nothing was measured: no check could run on {manifest}. It needs enough readable "
            "pictures of both labels, or rows in two splits"
        )
    audit = DatasetAudit(
        str(manifest), len(samples), checks, giveaways, subjects, duplicates, unreadable | damaged,
        describe_options(sample=sample, seed=seed),
    )  # fmt: skip
    if report:
        audit.page(title).write_html(report)
    return audit


@dataclass(frozen=True)
class _CueContrast:
    """One measure on bona fide samples and one species; `sizes` count independent samples."""

    species: str
    rules: list[LabelRule]
    sizes: tuple[int, int]
    pictures: int


def _read_each(
    read: Callable[[Path], Facts | str], samples: Iterable[Sample], what: str, workers: int | None
) -> tuple[dict[str, Facts], dict[str, str]]:
    """Each file's facts, read once however many rows name it, and the causes of failures."""
    paths = {row.get("path"): row.path for row in samples}
    results = ordered_map(read, paths.values(), total=len(paths), description=what, workers=workers)
    found = dict(zip(paths, results, strict=True))
    return (
        {path: result for path, result in found.items() if not isinstance(result, str)},
        {path: result for path, result in found.items() if isinstance(result, str)},
    )


def _classes(samples: Iterable[Sample]) -> tuple[list[Sample], dict[str, list[Sample]]]:
    bonafide: list[Sample] = []
    species: dict[str, list[Sample]] = defaultdict(list)
    for row in samples:
        (species[row.get("species") or "attack"] if row.is_attack else bonafide).append(row)
    return bonafide, species


def _draw(samples: Sequence[Sample], limit: int, chance: random.Random) -> list[Sample]:
    """Half bona fide, and half shared between the species; none if there is only one class."""
    bonafide, species = _classes(samples)
    if not bonafide or not species:
        return []
    if len(samples) <= limit:
        return list(samples)
    half = max(MIN_SAMPLES_PER_SPECIES, limit // 2)
    each = max(MIN_SAMPLES_PER_SPECIES, half // len(species))
    attacks = [
        row for rows in species.values() for row in chance.sample(rows, min(each, len(rows)))
    ]
    return chance.sample(bonafide, min(half, len(bonafide))) + chance.sample(
        attacks, min(half, len(attacks))
    )


def _comparisons(
    measures: Mapping[str, Sequence[str]], samples: Sequence[Sample], measured: Measured
) -> dict[str, list[_CueContrast]]:
    found: dict[str, list[_CueContrast]] = {cue: [] for cue in measures}
    for cue, measure in ((cue, name) for cue, names in measures.items() for name in names):
        values = {path: known[measure] for path, known in measured.items() if measure in known}
        bonafide, species = _classes(row for row in samples if row.get("path") in values)
        if len(species) > 1:
            species = {ALL_ATTACKS: [row for rows in species.values() for row in rows], **species}
        pictures = [values[path] for path in {row.get("path") for row in bonafide}]
        for name, attacks in species.items() if bonafide else ():
            others = [values[path] for path in {row.get("path") for row in attacks}]
            sizes = len(pictures), len(others)
            if cue == picture_measures.FACE_SIZE:
                sizes = _independent(bonafide, attacks, sizes)
            rules = candidate_rules(measure, pictures, others)
            found[cue].append(_CueContrast(name, rules, sizes, len(values)))
    return found


def _independent(
    bonafide: Sequence[Sample], attacks: Sequence[Sample], sizes: tuple[int, int]
) -> tuple[int, int]:
    """Face size goes with the person, so people count, not pictures."""
    first, second = (
        {subject for row in rows for subject in subjects_of(row) or {row.get("path")}}
        for rows in (bonafide, attacks)
    )
    # Where both classes show the same few people, who they are cannot explain a wide gap.
    least = SAME_PEOPLE_COUNT_AS if 2 * len(first & second) > len(first | second) else 0
    return min(max(len(first), least), sizes[0]), min(max(len(second), least), sizes[1])


def _label_checks(
    comparisons: Mapping[str, Sequence[_CueContrast]],
) -> tuple[dict[str, LeakCheck], list[LabelLeak]]:
    tests = sum(bool(c.rules) for group in comparisons.values() for c in group)

    def corrected(rule: LabelRule, comparison: _CueContrast) -> float:
        return p_value(rule, *comparison.sizes) * tests * len(comparison.rules)

    checks: dict[str, LeakCheck] = {}
    giveaways: list[LabelLeak] = []
    for cue, group in comparisons.items():
        best: dict[str, LabelLeak] = {}
        for c in group:
            if (rule := strongest(c.rules)) and (p := corrected(rule, c)) < FALSE_ALARM_RATE:
                found = LabelLeak(cue, c.species, rule.text, rule.bonafide, rule.attack, p)
                best[c.species] = min(best.get(c.species, found), found, key=lambda g: g.p_value)
        giveaways += best.values()
        if best:
            checks[cue] = LeakCheck(LeakOutcome.LEAK, f"gives away: {', '.join(best)}")
        elif not group:
            checks[cue] = LeakCheck(LeakOutcome.NOT_CHECKED, "it is not measurable in both classes")
        elif any(c.rules for c in group) and all(
            corrected(LabelRule("", 0, 1), c) >= FALSE_ALARM_RATE for c in group if c.rules
        ):
            checks[cue] = LeakCheck(LeakOutcome.NOT_CHECKED, "too few samples or subjects to tell")
        else:
            pictures = max(c.pictures for c in group)
            checks[cue] = LeakCheck(LeakOutcome.NONE_FOUND, f"in {pictures:,} pictures")
    return checks, giveaways


def _split_check(overlaps: Sequence[SplitOverlap], total: int, noun: str) -> LeakCheck:
    if not total:
        return LeakCheck(LeakOutcome.NOT_CHECKED, f"it needs {noun} in two splits")
    if overlaps:
        return LeakCheck(LeakOutcome.LEAK, f"{len(overlaps):,} of {total:,} {noun}")
    return LeakCheck(LeakOutcome.NONE_FOUND, f"in {total:,} {noun}")
