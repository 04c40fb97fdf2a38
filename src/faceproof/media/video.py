"""Ordinary video, decoded by the FFmpeg inside OpenCV."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import cv2

from faceproof.errors import InputError
from faceproof.media.frames import Frame, Limits, OverLimitError, ReadOptions, sample_places
from faceproof.media.sources import InputFile
from faceproof.types import Capture

SUFFIXES = ".mp4 .m4v .mov .3gp .mkv .webm .avi"
# Sound files such as M4A share MP4's container.
SIGNATURE: bytes = rb"\0...(ftyp(?!M4[ABP]|crx)|moov|mdat|wide|free)|RIFF....AVI |\x1a\x45\xdf\xa3"
TRIES_AFTER_END = 1000
DAMAGED = "the video is damaged or cut short"

MP4_START = re.compile(rb"....(ftyp|moov|mdat|wide|free)", re.DOTALL)
AVI_START = re.compile(rb"RIFF....AVI ", re.DOTALL)
MATROSKA_START = b"\x1a\x45\xdf\xa3"
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
# FFmpeg goes by content, and follows the addresses in a playlist that is named like a video.
# OpenCV passes it options through this variable only.
OPTIONS_VARIABLE = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
SELF_CONTAINED_ONLY = "format_whitelist;mov,matroska,avi|protocol_whitelist;none"
_options_lock = threading.Lock()


def read_frames(file: InputFile, options: ReadOptions) -> Iterator[Frame]:
    """Upright frames, decoded from the start: seeking is inexact at a variable frame rate."""
    limits = options.limits
    # Counted without decoding: a header's own count is often missing or an estimate.
    with _opened(file, limits, cv2.CAP_PROP_FORMAT, -1) as packets:
        count = sum(1 for _ in islice(_steps(packets), limits.max_clip_frames + 1))
    places = sample_places(count, options)
    with _opened(file, limits) as clip:
        clip.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        for place in _steps(clip):
            if place in places:
                retrieved, bgr = clip.retrieve()
                if not retrieved:
                    raise InputError(DAMAGED)
                yield Frame(Capture(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)), f"frame {place + 1}")


def _steps(clip: cv2.VideoCapture) -> Iterator[int]:
    """Step through the clip. OpenCV reports damage as the end, but only damage has a sequel."""
    place = 0
    while clip.grab():
        yield place
        place += 1
    if place == 0:
        raise InputError(f"{DAMAGED}, or its codec cannot be decoded here")
    if any(clip.grab() for _ in range(TRIES_AFTER_END)):
        raise InputError(DAMAGED)


@contextmanager
def _opened(source: InputFile, limits: Limits, *properties: int) -> Iterator[cv2.VideoCapture]:
    # FFmpeg gets an open file, not a name, which it might take for a URL or a numbered sequence.
    with source.open() as file:
        size = file.seek(0, os.SEEK_END)
        if _declared_size(file, size) > size:
            raise InputError(DAMAGED)
        file.seek(0)
        with _restricted_ffmpeg():
            clip = cv2.VideoCapture(file, cv2.CAP_FFMPEG, list(properties))
        try:
            if not clip.isOpened():
                raise InputError(f"{DAMAGED}, or has no picture")
            pixels = clip.get(cv2.CAP_PROP_FRAME_WIDTH) * clip.get(cv2.CAP_PROP_FRAME_HEIGHT)
            if pixels > (limit := min(limits.max_clip_pixels, limits.max_pixels)):
                raise OverLimitError(f"the video is over the limit of {limit:,} pixels")
            yield clip
        finally:
            clip.release()


@contextmanager
def _restricted_ffmpeg() -> Iterator[None]:
    with _options_lock:
        before = os.environ.get(OPTIONS_VARIABLE)
        os.environ[OPTIONS_VARIABLE] = SELF_CONTAINED_ONLY
        try:
            yield
        finally:
            del os.environ[OPTIONS_VARIABLE]
            if before is not None:
                os.environ[OPTIONS_VARIABLE] = before


def _declared_size(file: IO[bytes], size: int) -> int:
    """The bytes that the container says it has. FFmpeg plays half a file without complaint."""
    file.seek(0)
    head = file.read(256)
    if AVI_START.match(head):
        return 8 + int.from_bytes(head[4:8], "little")
    if MP4_START.match(head):
        return _end_of_media_boxes(file, size)
    if head.startswith(MATROSKA_START):
        _, _, segment = head.partition(MATROSKA_SEGMENT)
        width = 9 - int.from_bytes(segment[:1]).bit_length()
        unknown = 2 ** (7 * width) - 1  # what a browser's live recording declares
        length = int.from_bytes(segment[:width]) & unknown
        return 0 if length == unknown else len(head) - len(segment) + width + length
    raise InputError("not an MP4, MOV, Matroska, WebM or AVI video")


def _end_of_media_boxes(file: IO[bytes], size: int) -> int:
    position = end = 0
    while position < size:
        file.seek(position)
        header = file.read(16)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:
            break
        position += length
        # Phones append data of their own that is not a box.
        if header[4:8] in (b"mdat", b"moov", b"moof"):
            end = position
    return end
