"""The frames that stand for a whole clip."""

import os
from collections.abc import Iterator
from pathlib import Path

from faceproof.errors import InputError
from faceproof.media import realsense, video
from faceproof.types import Capture

SUFFIXES = video.SUFFIXES | realsense.SUFFIXES
SAMPLED_FRAMES = 16
# Ten minutes at 60 frames a second.
MAX_FRAMES = 36_000


def is_recording(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is named like a video or a RealSense recording."""
    return Path(path).suffix.lower() in SUFFIXES


def read_frames(path: str | os.PathLike[str], limit: int = SAMPLED_FRAMES) -> Iterator[Capture]:
    """From one to `limit` upright frames, evenly spread from the first to the last.

    A RealSense recording's frames have intrinsics and, if it has depth, millimetres aligned to
    the colour. Damage raises `InputError`, which may come after some frames.
    """
    path = Path(path)
    reader = realsense if path.suffix.lower() in realsense.SUFFIXES else video
    try:
        count = reader.count_frames(path, stop_after=MAX_FRAMES)
        if count == 0:
            raise InputError("the recording has no frames")
        if count > MAX_FRAMES:
            raise InputError(f"the recording is over the limit of {MAX_FRAMES:,} frames")
        yield from reader.frames_at(path, spread(count, limit))
    except OSError as error:
        raise InputError(f"cannot read the recording: {error.strerror}") from error


def spread(count: int, limit: int) -> set[int]:
    """At most `limit` evenly spaced places among `count`."""
    return {round(step * (count - 1) / max(limit - 1, 1)) for step in range(limit)}
