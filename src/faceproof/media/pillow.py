"""Opening a picture file with Pillow: only known formats, within limits, with plain errors."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from faceproof.errors import InputError
from faceproof.media.frames import DEFAULT_LIMITS, Limits, OverLimitError, require_page_count
from faceproof.media.sources import InputFile

# Once glibc has freed a block this large, it reuses the memory of smaller pictures. Until then each
# gets fresh pages, which adds half to the time of reading it.
np.empty(30 * 2**20, np.uint8)

FORMATS = ("JPEG", "PNG", "JPEG2000", "WEBP", "TIFF", "AVIF", "BMP", "PPM")
HEIF_SIGNATURE: bytes = rb"....ftyp(he[iv][cxms]|mif1|msf1)"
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


def page_numbers(image: Image.Image) -> list[int]:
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


@cache
def _heif_plugin() -> str:
    """pillow-heif's wheels hold the GPL-licensed x265, so only a HEIC file loads them."""
    try:
        from pillow_heif import register_heif_opener
    except ImportError as error:
        raise InputError("reading HEIC needs pillow-heif: pip install pillow-heif") from error

    register_heif_opener()
    return "HEIF"
