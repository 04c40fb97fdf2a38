"""`faceproof manifest`: a manifest for a data set that is laid out as its makers gave it."""

import logging
import os
from collections import Counter
from pathlib import Path
from pkgutil import resolve_name

from faceproof.datasets.manifest import write_manifest
from faceproof.errors import InputError
from faceproof.files import require_writable

log = logging.getLogger(__name__)

# A reader takes the set's folder and returns manifest rows, in which files are `Path`s.
LAYOUTS = {
    "smdd": "morph_sets:read_smdd",
    "frll-morphs": "morph_sets:read_frll_morphs",
    "mad22": "morph_sets:read_mad22",
    "hq-wmca": "hq_wmca:read_hq_wmca",
    "tree": "class_tree:read_class_tree",
}


def make_manifest(
    layout: str, folder: Path | str, output: Path | str, *, licence: str | None = None
) -> Path:
    """List a published data set in a manifest, and return the manifest's path.

    Args:
        layout: Such as `smdd`, `frll-morphs`, `mad22`, or `tree` for a folder a class.
        folder: The data set, unpacked. For `hq-wmca` it may be one protocol file.
        output: A new CSV file.
        licence: The data set's licence, for the cards of models trained on it.

    Example:
        >>> faceproof.manifest("frll-morphs", "FRLL-Morphs", "frll.csv")
    """
    folder, output = Path(folder).resolve(), Path(output)
    if layout not in LAYOUTS:
        raise InputError(f"no layout {layout!r}; there are: {', '.join(LAYOUTS)}")
    # HQ-WMCA has several protocol files, of which the user names one.
    if not (folder.is_dir() or (layout == "hq-wmca" and folder.is_file())):
        raise InputError(f"{folder} is not a folder")
    if output.exists():
        raise InputError(f"{output} exists already: name a new file")
    require_writable(output)
    home = output.resolve().parent
    stated = {"licence": licence} if licence else {}
    rows = [
        {
            name: relative(cell, home) if isinstance(cell, Path) else cell
            for name, cell in row.items()
        }
        | stated
        for row in resolve_name(f"{__package__}.{LAYOUTS[layout]}")(folder)
    ]
    write_manifest(output, list({name: None for row in rows for name in row}), rows)
    kinds = Counter(tuple(row.get(name) for name in ("split", "label", "species")) for row in rows)
    for kind, count in kinds.items():
        log.info("%7d %s", count, " ".join(filter(None, kind)))
    return output


def relative(path: Path, folder: Path) -> str:
    """`path` as a manifest in `folder` names it. On another Windows drive, it is absolute."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return path.absolute().as_posix()
