"""The reader of picture files, through Pillow."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from faceproof.errors import InputError
from faceproof.media.frames import (
    DEFAULT_LIMITS,
    ORIENTATION,
    Frame,
    Limits,
    OverLimitError,
    ReadOptions,
    require_page_count,
)
from faceproof.media.pixels import to_8_bits, to_rgb, upright
from faceproof.media.sources import InputFile
from faceproof.types import Capture

# Once glibc has freed a block this large, it reuses the memory of smaller pictures. Until then each
# gets fresh pages, which adds half to the time of reading it.
np.empty(30 * 2**20, np.uint8)

FORMATS = ("JPEG", "PNG", "JPEG2000", "WEBP", "TIFF", "AVIF", "BMP", "PPM")
HEIF_SIGNATURE = rb"....ftyp(he[iv][cxms]|mif1|msf1)"
UNKNOWN_FORMAT = (
    "not a JPEG, PNG, JPEG 2000, WebP, TIFF, HEIC, AVIF, BMP or PGM/PPM picture, or cut short"
)
# What Pillow's readers raise for a damaged file.
DAMAGE = (
    OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError,
    ArithmeticError, struct.error,
)  # fmt: skip
MP_ENTRIES = 0xB002
TIFF_THUMBNAIL_OR_MASK = 0b101


def read_frames(file: InputFile, options: ReadOptions) -> Iterator[Frame]:
    """Every page of a picture file, and every frame of an animation."""

    def decode_again(long_side: int) -> Frame:
        return next(read_frames(file, replace(options, long_side=long_side)))

    with open_picture(file, options.limits) as image:
        for frame in image_frames(image, options):
            yield replace(frame, decode_again=decode_again)


def image_frames(image: Image.Image, options: ReadOptions) -> Iterator[Frame]:
    """The frames of a picture that is open already."""
    with decoding_errors(options.limits):
        numbers, start = _page_numbers(image), image.tell()
        if len(numbers) == 1:
            options.limits.require_size(*image.size)
            yield _frame(image, _draft(image, options.long_side))
            return
        for count, number in enumerate(numbers, start=1):
            image.seek(number)
            options.limits.require_size(*image.size)
            yield replace(_frame(image), label=f"page {count}")
        image.seek(start)


def array_frames(array: NDArray[Any], options: ReadOptions) -> Iterator[Frame]:
    levels = to_8_bits(array, options.limits)
    if levels.shape[2:] == (3,):
        yield Frame(Capture(levels))
    else:
        yield from image_frames(Image.fromarray(levels), options)


@contextmanager
def open_picture(file: InputFile, limits: Limits = DEFAULT_LIMITS) -> Iterator[Image.Image]:
    """Open a picture within the pixel limit. Failures to decode it become `InputError`."""
    with decoding_errors(limits), file.open() as stream:
        is_heif = re.match(HEIF_SIGNATURE, file.head, re.DOTALL)
        # Pillow warns of sizes that phones reach; the limit that counts is ours.
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(stream, formats=(_heif_plugin(), "AVIF") if is_heif else FORMATS)
        with image:
            limits.require_size(*image.size)
            yield image


@contextmanager
def decoding_errors(limits: Limits = DEFAULT_LIMITS) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(UNKNOWN_FORMAT) from error
    except Image.DecompressionBombError as error:
        message = f"the picture is over the limit of {limits.max_pixels:,} pixels"
        raise OverLimitError(message) from error
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise InputError(f"cannot read the picture: {cause}") from error


@cache
def _heif_plugin() -> str:
    """pillow-heif's wheels hold the GPL-licensed x265, so only a HEIC file loads them."""
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return "HEIF"


def _page_numbers(image: Image.Image) -> list[int]:
    """The frames that are pictures in their own right, not previews, masks or gain maps."""
    count = getattr(image, "n_frames", 1)
    require_page_count(count)
    if count == 1:
        return [image.tell()]
    if image.format == "MPO":
        types = [entry["Attribute"]["MPType"] for entry in image.mpinfo[MP_ENTRIES]]  # type: ignore[attr-defined]
        return [n for n, kind in enumerate(types) if n == 0 or kind.startswith("Multi-Frame")]
    if image.format != "TIFF":
        return list(range(count))
    start, numbers = image.tell(), [0]
    for number in range(1, count):
        image.seek(number)
        if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & TIFF_THUMBNAIL_OR_MASK:
            numbers.append(number)
    image.seek(start)
    return numbers


def _draft(image: Image.Image, long_side: int | None) -> int:
    """Have a large JPEG decoded at a half, quarter or eighth of its size, and say which."""
    width, shrink = image.width, max(image.size) // long_side if long_side else 1
    if shrink > 1 and image.format in ("JPEG", "MPO") and min(image.size) >= shrink:
        image.draft(None, (image.width // shrink, image.height // shrink))
    return round(width / image.width)


def _frame(image: Image.Image, shrink: int = 1) -> Frame:
    # The HEIC and TIFF readers turn the picture themselves; HEIC's keeps the tag under this name.
    tag = image.info.get("original_orientation") or image.getexif().get(ORIENTATION, 1)
    return Frame(Capture(to_rgb(upright(image))), shrink=shrink, exif_orientation=tag)
