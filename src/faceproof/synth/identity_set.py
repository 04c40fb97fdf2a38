"""`synth identities`: generated people, each with a neutral picture and ten variations."""

from functools import partial
from pathlib import Path

from faceproof.datasets.manifest import BONAFIDE
from faceproof.datasets.provenance import SetDescription
from faceproof.errors import InputError
from faceproof.media.images import write_image
from faceproof.synth.latent.boundaries import boundaries, person_name, person_style
from faceproof.synth.sources.generator import GENERATOR_SOURCE, generator
from faceproof.synth.writer import Row, write_set

# Left and right are the person's own. The neutral picture comes first: it is the one printed.
VARIATIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "younger": {"age": -9},
    "older": {"age": 14},
    "yaw_left": {"yaw": 16},
    "yaw_right": {"yaw": -16},
    "pitch_up": {"pitch": 10},
    "pitch_down": {"pitch": -10},
    "smile": {"smile": 0.07},
    "broad_smile": {"smile": 0.14},
    "light_left": {"illumination": 16},
    "light_right": {"illumination": -16},
}


def identities(
    output: Path | str, *, count: int = 100, seed: int = 0, workers: int | None = None
) -> Path:
    """Write `count` people, spread over age, sex and skin tone, and return the manifest's path.

    Args:
        output: An empty folder, or one that holds a killed run with the same settings.
        count: The number of people. Each has eleven pictures.
        seed: The same seed gives the same people.
        workers: Processes to work in; by default one a core.

    Example:
        >>> manifest = faceproof.synth.identities("people", count=12)
    """
    if seed < 0:
        raise InputError("the seed must not be negative")
    description = SetDescription(
        title="Synthetic identities",
        summary="Each person has a neutral picture and ten edits of it in the generator's latent "
        "space. Age, sex and skin tone are a model's estimates of how the person looks.",
        sources=[GENERATOR_SOURCE],
        settings={"set": "identities", "seed": seed},
    )
    make = partial(_make_person, Path(output), seed)
    return write_set(Path(output), description, count, make, workers)


def _make_person(folder: Path, seed: int, number: int) -> list[Row]:
    neutral = person_style(seed, number)
    estimate = boundaries().estimate(neutral)
    person = {
        "label": BONAFIDE,
        "subject": person_name(seed, number),
        "estimated_age": round(estimate["age"]),
        "estimated_sex": "male" if estimate["sex"] > 0 else "female",
        "estimated_skin_tone": round(abs(estimate["skin_tone"]), 1),
    }
    rows: list[Row] = []
    for variation, changes in VARIATIONS.items():
        path = f"people/{number:05}/{variation}.jpg"
        picture = generator().render(boundaries().shifted(neutral, changes))
        write_image(folder / path, picture, quality=95, subsampling=0)
        rows.append({"path": path, **person, "variation": variation})
    return rows
