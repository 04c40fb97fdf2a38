"""Keeps results from other data or settings from passing for a study's finished work."""

from pathlib import Path

from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.jobs import fingerprint


def claim(folder: Path, results: str, settings: object) -> None:
    """Stamp `folder` with `settings`, unless files that match `results` were made with others."""
    stamp, expected = folder / ".stamp", fingerprint(settings)
    if any(folder.glob(results)) and not (stamp.exists() and stamp.read_text() == expected):
        raise InputError(f"{folder} is from other data or settings: delete it, or use a new -o")
    with replacing(stamp) as temporary:
        temporary.write_text(expected)
