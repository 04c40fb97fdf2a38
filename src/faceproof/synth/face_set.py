"""`synth faces`: generated portraits."""

from functools import partial
from pathlib import Path

from faceproof.datasets.manifest import BONAFIDE
from faceproof.datasets.provenance import SetDescription
from faceproof.errors import InputError
from faceproof.media.images import write_image
from faceproof.synth.sources.generator import DEFAULT_TRUNCATION, GENERATOR_SOURCE, generator
from faceproof.synth.writer import Row, write_set


def faces(
    output: Path | str,
    *,
    count: int = 100,
    seed: int = 0,
    truncation: float = DEFAULT_TRUNCATION,
    workers: int | None = None,
) -> Path:
    """Write `count` faces of 1024x1024 pixels and return the manifest's path.

    Args:
        output: An empty folder, or one that holds a killed run with the same settings.
        count: The number of faces.
        seed: The same seed gives the same faces.
        truncation: Under 1, faces are nearer the mean face: less varied, with fewer artefacts.
        workers: Processes to work in; by default one a core.

    Example:
        >>> manifest = faceproof.synth.faces("faces", count=500, seed=1)
    """
    if seed < 0 or not 0 < truncation <= 1.5:
        raise InputError("the seed must not be negative, and truncation must be in (0, 1.5]")
    description = SetDescription(
        title="Synthetic faces",
        summary="Each is one random sample of the generator.",
        sources=[GENERATOR_SOURCE],
        settings={"set": "faces", "seed": seed, "truncation": truncation},
    )
    make = partial(_make_face, Path(output), seed, truncation)
    return write_set(Path(output), description, count, make, workers)


def _make_face(folder: Path, seed: int, truncation: float, index: int) -> list[Row]:
    path = f"faces/{index:06}.jpg"
    picture = generator().render(generator().style(seed, index, truncation))
    write_image(folder / path, picture, quality=95, subsampling=0)
    return [{"path": path, "label": BONAFIDE, "subject": f"{seed}-{index}"}]
