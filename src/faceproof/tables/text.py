"""A user's text file, in whatever encoding their program saved it."""

import io
from pathlib import Path

from faceproof.errors import InputError


def read_bytes(path: Path | str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path | str) -> str:
    return as_text(path, read_bytes(path)).read()


def as_text(path: Path | str, data: bytes) -> io.TextIOWrapper:
    import chardet

    # Plain ASCII could pass for the encodings that are excluded.
    found = chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=["utf-7", "hz"])
    if found["encoding"] is None:
        raise InputError(f"{path} is not text: save it as UTF-8")
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"], newline="")
