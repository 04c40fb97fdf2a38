"""Writes a synthetic set item by item. A killed run resumes; only a whole set has a manifest."""

import errno
import json
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image, ImageOps

from faceproof.datasets.manifest import write_manifest
from faceproof.datasets.provenance import SET_FILE, SetDescription
from faceproof.errors import FaceproofError, InputError
from faceproof.files import replacing
from faceproof.jobs import fingerprint, ordered_map
from faceproof.jobs.journal import Journal, sole_writer
from faceproof.media.images import find_images, read_image

Row = Mapping[str, Any]
MakeItem = Callable[[int], Sequence[Row]]
Item = TypeVar("Item")

MANIFEST_NAME, SHEET_NAME = "manifest.csv", "contact_sheet.jpg"
# The temporary files of `replacing`, which a killed run leaves behind.
LEFTOVERS = "." + "[0-9a-f]" * 32 + ".*"
SHEET_COLUMNS, SHEET_ROWS, SHEET_CELL = 8, 5, 200
PRIVACY = (
    "Real faces are a special category of personal data under the GDPR. Sharing or reusing them "
    "often needs explicit consent, which can be withdrawn, and erasure is hard to enforce once a "
    "set is out. Generated faces show no enrolled person, so there is no such consent to ask for "
    "or lose.\n\n"
    "That does not settle everything. Whether synthetic data counts as anonymous is disputed: "
    "generators learn from photos of real people, and a generated face can resemble one of them. "
    "The generator's licence may bind this set. Real faces from your own folders, and morphs of "
    "them, keep whatever duties they had. This is not legal advice."
)


def write_set(
    folder: Path, description: SetDescription, count: int, make: MakeItem, workers: int | None
) -> Path:
    """Make items 0 to `count` - 1 and return the manifest's path.

    `make(index)` runs in a worker: it writes that item's files and returns its manifest rows,
    and must depend on nothing but `index` and the description's settings.
    """
    with open_set(folder, description):
        rows = run_stage(folder, "items", count, make, workers)
        return finish_set(folder, description, rows)


def source_pictures(folder: Path) -> list[Path]:
    """The faces in a user's folder, which may be a set with its contact sheet."""
    pictures = [path for path in find_images(folder) if path.name != SHEET_NAME]
    if not pictures:
        raise InputError(f"{folder} is not a folder with pictures")
    return pictures


@contextmanager
def open_set(folder: Path, description: SetDescription) -> Iterator[None]:
    """Claim a folder that is empty, or that holds an earlier run with the same settings."""
    if (folder / SET_FILE).exists():
        if SetDescription.read(folder).settings != description.settings:
            raise InputError(
                f"{folder} holds a set made with other settings or sources: use a new folder"
            )
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty: use a new folder")
    try:
        with sole_writer(folder, folder / ".lock"):
            if (folder / SET_FILE).exists():
                for leftover in folder.rglob(LEFTOVERS):
                    leftover.unlink(missing_ok=True)
            with replacing(folder / SET_FILE) as temporary:
                temporary.write_text(description.model_dump_json(indent=2), "utf-8")
            yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise FaceproofError(
            f"the disk is full, so {folder} is unfinished: free some space, then run the same "
            "command to resume"
        ) from error


def run_stage(
    folder: Path, stage: str, count: int, make: MakeItem, workers: int | None
) -> Callable[[], Iterator[Row]]:
    """Run `make` on the indices that the stage's journal lacks; return a reader of their rows."""
    return run_over(folder, stage, range(count), make, workers)


def run_over(
    folder: Path,
    stage: str,
    items: Sequence[Item],
    make: Callable[[Item], Sequence[Row]],
    workers: int | None,
) -> Callable[[], Iterator[Row]]:
    """`run_stage` for work that takes an item, not its index."""
    count = len(items)
    if count < 1:
        raise InputError(f"the number of {stage} must be at least 1, got {count}")
    # The set's settings cover its sources, so an item is known by its place.
    journal = Journal(folder / f".{stage}.jsonl")
    done = journal.resume(range(count))
    if done < count:
        (folder / MANIFEST_NAME).unlink(missing_ok=True)
    made = ordered_map(make, items[done:], total=count - done, description=stage, workers=workers)
    journal.extend((fingerprint(index), rows) for index, rows in enumerate(made, done))
    return lambda: chain.from_iterable(journal.results(count))


def finish_set(
    folder: Path, description: SetDescription, rows: Callable[[], Iterator[Row]]
) -> Path:
    """Write the contact sheet, the data card and, last, the manifest."""
    columns: dict[str, None] = {}
    total = 0
    for row in rows():
        columns.update(dict.fromkeys(row))
        total += 1
    if not total:
        raise InputError("no picture was usable, so there is no set")
    # A random draw shows both classes in whatever order they were made.
    shown = set(random.Random(0).sample(range(total), min(total, SHEET_COLUMNS * SHEET_ROWS)))
    _write_contact_sheet(folder, [folder / r["path"] for i, r in enumerate(rows()) if i in shown])
    (folder / "data_card.md").write_text(_data_card(description, total), "utf-8")
    write_manifest(folder / MANIFEST_NAME, list(columns), rows())
    return folder / MANIFEST_NAME


def _write_contact_sheet(folder: Path, pictures: Sequence[Path]) -> None:
    lines = -(-len(pictures) // SHEET_COLUMNS)
    sheet = Image.new("RGB", (SHEET_COLUMNS * SHEET_CELL, lines * SHEET_CELL))
    for index, path in enumerate(pictures):
        cell = ImageOps.pad(Image.fromarray(read_image(path)), (SHEET_CELL, SHEET_CELL))
        line, column = divmod(index, SHEET_COLUMNS)
        sheet.paste(cell, (column * SHEET_CELL, line * SHEET_CELL))
    sheet.save(folder / SHEET_NAME, quality=85)


def _data_card(description: SetDescription, total: int) -> str:
    sources = "".join(f"- {s.name}. Licence: {s.licence}\n" for s in description.sources)
    return (
        f"# {description.title}\n\n{total} samples. {description.summary}\n\n"
        f"## Sources\n\n{sources}\n## Privacy\n\n{PRIVACY}\n\n"
        f"## Settings\n\n```json\n{json.dumps(description.settings, indent=2)}\n```\n"
    )
