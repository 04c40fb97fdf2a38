"""Chooses the people of a T-shirt set, from a folder or the generator, and cuts their portraits."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from faceproof.datasets.manifest import read_manifest
from faceproof.errors import InputError
from faceproof.media.images import find_images, read_image
from faceproof.synth.latent.boundaries import person_name, person_style
from faceproof.synth.sources.generator import generator
from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.writer import MANIFEST_NAME, Row, run_stage

log = logging.getLogger(__name__)

PRINTS, WEARERS = "prints", "wearers"
# Prints are the people of `synth identities` with the same seed. Wearers lie far past them.
FIRST_PERSON = {PRINTS: 0, WEARERS: 9_000_000}


@dataclass(frozen=True)
class SourcePerson:
    """A picture of a person, or the number of a person to generate."""

    subject: str
    source: Path | int


@dataclass(frozen=True)
class CastMember:
    """A person and their portrait, whose path is relative to the set."""

    subject: str
    path: str


def generated_people(role: str, count: int, seed: int) -> list[SourcePerson]:
    # A few generated faces have no mesh, so there are spares.
    numbers = range(FIRST_PERSON[role], FIRST_PERSON[role] + 2 * count + 8)
    return [SourcePerson(person_name(seed, number), number) for number in numbers]


def people_in(folder: Path, seed: int) -> list[SourcePerson]:
    """One picture a person, shuffled.

    A manifest in the folder says who is who: a subject's first bona fide row is taken, which in
    a `synth identities` set is the neutral picture.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    pictures: dict[str, Path] = {}
    if (folder / MANIFEST_NAME).exists():
        for sample in read_manifest(folder / MANIFEST_NAME):
            if not sample.is_attack:
                unnamed = f"{folder.resolve().name}/{sample.get('path')}"
                pictures.setdefault(sample.get("subject") or unnamed, sample.path)
    else:
        for path in find_images(folder):
            pictures[f"{folder.resolve().name}/{path.relative_to(folder).as_posix()}"] = path
    people = [SourcePerson(subject, path.resolve()) for subject, path in pictures.items()]
    if not people:
        raise InputError(f"{folder} holds no pictures of people")
    return [people[index] for index in np.random.default_rng(seed).permutation(len(people))]


def cast(
    folder: Path, role: str, people: list[SourcePerson], count: int, seed: int, workers: int | None
) -> list[CastMember]:
    """Write portraits of the first `count` of `people` who show a face, or of as many as do."""
    make = partial(_cut_portrait, folder, role, people, seed)
    tried = usable = 0
    rows: list[Row] = []
    while usable < count and tried < len(people):
        tried = min(len(people), tried + count - usable)
        rows = list(run_stage(folder, role, tried, make, workers)())
        usable = sum("path" in row for row in rows)
    faults = [row["fault"] for row in rows if "fault" in row]
    if not usable:
        raise InputError(f"no picture of the {role} can be used; the first: {faults[0]}")
    if faults:
        log.warning("Left out %d of the %s, such as %s", len(faults), role, faults[0])
    return [CastMember(row["subject"], row["path"]) for row in rows if "path" in row]


def _cut_portrait(
    folder: Path, role: str, people: list[SourcePerson], seed: int, index: int
) -> list[Row]:
    person = people[index]
    try:
        if isinstance(person.source, Path):
            portrait = Portrait.cut(read_image(person.source))
        else:
            portrait = Portrait.cut(generator().render(person_style(seed, person.source)))
    except InputError as error:
        return [{"fault": f"{person.subject}: {error}"}]
    if role == PRINTS:
        portrait = portrait.as_print(background=index % 3 != 1)
    path = f"{role}/{index:05}.png"
    portrait.save(folder / path)
    return [{"subject": person.subject, "path": path}]
