"""Scores laid out as the authors of the Morphing Attack Potential publish theirs."""

from pathlib import Path

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from faceproof.audit.systems.morph_rates import MorphScores
from faceproof.audit.systems.thresholds import ScoreUnits
from faceproof.errors import InputError, validation_message
from faceproof.tables.numbers import NumberColumn
from faceproof.tables.text import read_text
from faceproof.types import Floats

INFO_NAME = "FRS_Info.json"
INFO = TypeAdapter(dict[str, tuple[FiniteFloat, bool]])


def read_morph_scores(folder: Path) -> list[MorphScores]:
    """`FRS_Info.json` gives each system's threshold and whether its `NAME.txt` has similarities."""
    fault = f'{folder / INFO_NAME} must be like {{"NAME": [threshold, is_similarity]}}'
    try:
        info = INFO.validate_json(read_text(folder / INFO_NAME))
    except ValidationError as error:
        raise InputError(f"{fault}: {validation_message(error)}") from error
    if not info:
        raise InputError(fault)
    tables = {name: _read_system(folder / f"{name}.txt") for name in info}
    everyone = dict.fromkeys(key for table in tables.values() for key in table)
    morphs: dict[str, list[tuple[str, str]]] = {}
    for morph, subject in everyone:
        morphs.setdefault(morph, []).append((morph, subject))
    if lone := next((morph for morph, keys in morphs.items() if len(keys) < 2), None):
        raise InputError(f"{folder}: morph {lone} has one contributor; each needs a line")
    systems = []
    for name, (threshold, is_similarity) in info.items():
        if missing := next((key for key in everyone if key not in tables[name]), None):
            raise InputError(f"{folder / name}.txt has no line for {' '.join(missing)}")
        units = ScoreUnits("similarity" if is_similarity else "distance")
        attempts = [[units.convert(tables[name][key]) for key in keys] for keys in morphs.values()]
        systems.append(MorphScores(name, attempts, units.convert(threshold), units))
    return systems


def _read_system(path: Path) -> dict[tuple[str, str], Floats]:
    """Each line is a morph, a contributor, and one score an attempt; `nan` is a failed one."""
    numbers = NumberColumn(path, "score", nan_is_empty=True)
    counts: dict[tuple[str, str], int] = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        cells = [
            cell.strip() for cell in line.strip().split("\t" if "\t" in line.strip() else None)
        ]
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) < 3:
            raise InputError(f"{path}, line {number}: expected a morph, a subject and scores")
        morph, subject, *scores = cells
        if (morph, subject) in counts:
            raise InputError(f"{path}, line {number}: {morph} {subject} is listed twice")
        counts[morph, subject] = len(scores)
        numbers.add([number] * len(scores), scores)
    if not counts:
        raise InputError(f"{path} has no scores")
    ends = np.cumsum(list(counts.values()))[:-1]
    return dict(zip(counts, np.split(numbers.finish(), ends), strict=True))
