"""Writes a set of selfies, and casts the people that training draws afresh."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from faceproof.arguments import File, OneOrMany, as_paths
from faceproof.datasets.manifest import ATTACK, BONAFIDE
from faceproof.datasets.provenance import SetDescription, sources_of
from faceproof.errors import InputError
from faceproof.jobs import fingerprint
from faceproof.media.images import write_image
from faceproof.synth.morph_sets.varied.bank import describe
from faceproof.synth.selfie_sets.shots import Cast, draw_selfie
from faceproof.synth.sources.generator import GENERATOR_SOURCE
from faceproof.synth.sources.origins import Generated, Origin, Stored, stored_faces
from faceproof.synth.writer import Row, finish_set, open_set, run_over, run_stage, source_pictures

DEFAULT_FACES = 200
FRAME_SIDE_PX = 640
# One person in this many, and one picture in this many, belongs to the `val` split.
VALIDATION_EVERY = 10
VALIDATION_SAMPLES = (20, 1000)
BOX_COLUMN = "face_box"


def selfies(
    output: Path | str,
    *,
    count: int = 1000,
    seed: int = 0,
    faces: int | None = None,
    sources: OneOrMany[File] = (),
    rooms: OneOrMany[File] = (),
    workers: int | None = None,
) -> Path:
    """Simulate selfies, half live and half on screens, paper or cloth; return the manifest's path.

    Args:
        output: A new folder, or that of a run to resume.
        count: How many pictures.
        seed: The same seed and sources give the same pictures.
        faces: How many people to generate. Default: 200 without `sources`, and none with them.
        sources: Folders of portraits. Those that show the shoulders work best.
        rooms: Folders of photos without people, for backgrounds besides the drawn ones.
        workers: How many processes. Default: one a core.

    Example:
        >>> manifest = faceproof.synth.selfies("selfies", count=200, sources="portraits")
    """
    output, folders = Path(output), {"sources": as_paths(sources), "rooms": as_paths(rooms)}
    with _casting(output, seed, faces, workers, **folders) as (writer, description):
        return finish_set(output, description, run_stage(output, "selfies", count, writer, workers))


def selfie_stream(
    output: Path,
    *,
    samples: int,
    seed: int,
    workers: int | None,
    faces: int | None = None,
    **folders: Any,
) -> tuple[Cast, Path]:
    """The cast to draw training samples from, and the manifest of a validation set of others."""
    count = int(np.clip(samples // VALIDATION_EVERY, *VALIDATION_SAMPLES))
    with _casting(output, seed, faces, workers, **folders) as (writer, description):
        rows = run_stage(output, "validation", count, partial(writer.write, "val"), workers)
        return writer.casts["train"], finish_set(output, description, rows)


@dataclass(frozen=True)
class SelfieWriter:
    folder: Path
    seed: int
    casts: dict[str, Cast]

    def __call__(self, index: int) -> list[Row]:
        return self.write("train" if index // 2 % VALIDATION_EVERY else "val", index)

    def write(self, split: str, index: int) -> list[Row]:
        rng, cast = np.random.default_rng([self.seed, index]), self.casts[split]
        selfie = draw_selfie(rng, cast, FRAME_SIDE_PX, attack=index % 2 == 1)
        path = f"images/{index:06}.jpg"
        write_image(self.folder / path, selfie.rgb, quality=92)
        row = {
            "path": path,
            "label": ATTACK if selfie.species else BONAFIDE,
            "species": selfie.species,
            "subject": cast.subjects[selfie.portrait],
            "split": split,
            BOX_COLUMN: " ".join(f"{edge:.0f}" for edge in selfie.box),
        }
        return [row]


@contextmanager
def _casting(
    output: Path,
    seed: int,
    faces: int | None,
    workers: int | None,
    sources: Sequence[Path] = (),
    held_out: Sequence[Path] = (),
    rooms: Sequence[Path] = (),
) -> Iterator[tuple[SelfieWriter, SetDescription]]:
    faces = (0 if sources else DEFAULT_FACES) if faces is None else faces
    given, aside = (stored_faces(folders, None, seed) for folders in (sources, held_out))
    origins: list[Origin] = [*(Generated(seed, number) for number in range(faces)), *given, *aside]
    photos = tuple(photo.resolve() for folder in rooms for photo in source_pictures(folder))
    credits = [source for folder in (*sources, *held_out, *rooms) for source in sources_of(folder)]
    description = SetDescription(
        title="Simulated selfies",
        summary="Half are live; half are on screens, paper or cloth. One camera model takes both.",
        sources=[GENERATOR_SOURCE] * bool(faces) + credits,
        settings={
            "set": "selfies",
            "seed": seed,
            "faces": faces,
            "given": fingerprint([repr(given), repr(aside), photos]),
        },
    )
    with open_set(output, description):
        usable = list(run_over(output, "faces", origins, partial(_describe, output), workers)())
        everyone = [row["subject"] for row in usable]
        validating = set(map(str, aside)) or set(everyone[::VALIDATION_EVERY])
        files = {str(origin): _files(output, origin) for origin in origins}
        casts = {}
        for split in ("train", "val"):
            subjects = [name for name in everyone if (name in validating) == (split == "val")]
            if not subjects:
                raise InputError(
                    f"too few faces: {len(usable)} are large and frontal enough, and training and "
                    "validation each need one"
                )
            portraits = tuple(files[subject] for subject in subjects)
            casts[split] = Cast(portraits, tuple(subjects), _chances(portraits), photos)
        yield SelfieWriter(output, seed, casts), description


def _files(output: Path, origin: Origin) -> tuple[Path, Path]:
    """The portrait, and the note that holds its mesh and mask."""
    note = output / "sources" / f"{fingerprint(repr(origin))}.npz"
    return Path(origin.path) if isinstance(origin, Stored) else note.with_suffix(".jpg"), note


def _describe(output: Path, origin: Origin) -> list[Row]:
    picture, note = _files(output, origin)
    if isinstance(origin, Generated):
        write_image(picture, origin.read(), quality=95)
    return [{"subject": str(origin)}] if describe(picture, note) else []


def _chances(portraits: Sequence[tuple[Path, Path]]) -> tuple[float, ...]:
    """A folder counts for the root of its size, so that a small one's style is not drowned."""
    sizes = Counter(picture.parent for picture, _ in portraits)
    weights = np.array([sizes[picture.parent] ** -0.5 for picture, _ in portraits])
    return tuple(weights / weights.sum())
