"""Pictures as people have them, read into upright 8-bit RGB."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from faceproof.errors import InputError
from faceproof.files import replacing
from faceproof.types import Pixels

register_heif_opener()
# Once glibc has freed a block this large, it reuses the memory of smaller pictures. Until then each
# gets fresh pages, which adds half to the time of reading it.
np.empty(30 * 2**20, np.uint8)

ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

MAX_PIXELS = 120_000_000
MAX_PAGES = 32
FORMATS = ("JPEG", "PNG", "JPEG2000", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "PPM")
SUFFIXES = frozenset(
    suffix for suffix, name in Image.registered_extensions().items() if name in (*FORMATS, "MPO")
)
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


@dataclass(frozen=True, eq=False)
class Page:
    """One picture of a file. Each pixel of `rgb` stands for `shrink` by `shrink` of the file's."""

    rgb: Pixels
    shrink: int = 1


def read_image(source: ImageSource) -> Pixels:
    """Upright RGB from a path, a file's bytes, a PIL image, or an RGB, RGBA or grey array."""
    return read_page(source).rgb


def read_page(source: ImageSource, long_side: int | None = None) -> Page:
    """The only picture of a file, reduced as by `read_pages`."""
    if isinstance(source, np.ndarray):
        return Page(_from_array(source))
    with open_image(source) as image:
        if (count := len(_page_numbers(image))) > 1:
            raise InputError(f"the file holds {count} pictures where one is needed")
        return _reduced(image, None if image is source else long_side)


def read_pages(source: ImageSource, long_side: int | None = None) -> Iterator[Page]:
    """Every page or frame of a file, upright.

    A large JPEG is decoded at a half, quarter or eighth of its size, which is quicker, so long as
    `long_side` pixels remain.
    """
    if isinstance(source, np.ndarray):
        yield Page(_from_array(source))
        return
    with open_image(source) as image:
        numbers = _page_numbers(image)
        if len(numbers) == 1:
            yield _reduced(image, None if image is source else long_side)
            return
        start = image.tell()
        for number in numbers:
            image.seek(number)
            _require_within_limit(*image.size)
            yield Page(_upright(image))
        image.seek(start)


@contextmanager
def open_image(source: str | os.PathLike[str] | bytes | Image.Image) -> Iterator[Image.Image]:
    """Open a picture within the pixel limit. Failures to decode it become `InputError`."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        raise InputError(f"expected a path, bytes, PIL image or array, got {type(source).__name__}")
    try:
        if isinstance(source, Image.Image):
            _require_within_limit(*source.size)
            yield source
            return
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        # Pillow warns of sizes that phones reach; the limit that counts is MAX_PIXELS.
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(file, formats=FORMATS)
        with image:
            _require_within_limit(*image.size)
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(UNKNOWN_FORMAT) from error
    except Image.DecompressionBombError as error:
        raise InputError(f"the picture is over the limit of {MAX_PIXELS:,} pixels") from error
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise InputError(f"cannot read the picture: {cause}") from error


def write_image(path: Path, pixels: NDArray[Any], **options: Any) -> None:
    """Save in the format that the suffix names; `options` are Pillow's."""
    with replacing(path) as temporary:
        Image.fromarray(pixels).save(temporary, **options)


def find_images(folder: Path) -> list[Path]:
    """Pictures anywhere under `folder`, sorted, without hidden files such as `._a.jpg`."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    )


def is_picture(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named like a picture or, whatever its name, starts like one."""
    if Path(path).suffix.lower() in SUFFIXES:
        return True
    try:
        with open_image(path):
            return True
    except InputError as error:
        return not isinstance(error.__cause__, UnidentifiedImageError)


def _page_numbers(image: Image.Image) -> list[int]:
    """The frames that are pictures in their own right, not previews, masks or gain maps."""
    count = getattr(image, "n_frames", 1)
    if count > MAX_PAGES:
        raise InputError(f"the file holds {count} pictures, over the limit of {MAX_PAGES}")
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


def _reduced(image: Image.Image, long_side: int | None) -> Page:
    width, shrink = image.width, max(image.size) // long_side if long_side else 1
    if shrink > 1 and image.format in ("JPEG", "MPO") and min(image.size) >= shrink:
        image.draft(None, (image.width // shrink, image.height // shrink))
    shrink = round(width / image.width)
    return Page(_upright(image), shrink)


def _upright(image: Image.Image) -> Pixels:
    # Without a tag there is nothing to turn, and no need for the copy that Pillow would make.
    tagged = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    return _from_pil(ImageOps.exif_transpose(image) if tagged else image)


def _require_within_limit(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
    if width * height == 0:
        raise InputError("the picture is empty")


def _from_pil(image: Image.Image) -> Pixels:
    if image.mode == "F" or image.mode.startswith("I"):
        return _from_array(np.asarray(image))
    if image.mode in ("RGB", "CMYK") and image.info.get("icc_profile"):
        image = _to_srgb(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _to_srgb(image: Image.Image) -> Image.Image:
    # Viewers show a picture whose profile is damaged as if it had none.
    with suppress(OSError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        if "srgb" not in ImageCms.getProfileDescription(profile).lower():
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image
    return image


def _from_array(array: NDArray[Any]) -> Pixels:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    channels_last = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not channels_last or array.dtype.kind not in "uif":
        raise InputError(
            f"expected an HxW, HxWx3 or HxWx4 array of numbers, got {array.shape} {array.dtype}"
        )
    _require_within_limit(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        levels = array.astype(np.float32) * (255 / _white_level(array))
        array = np.rint(levels.clip(max=255)).astype(np.uint8)
    if array.ndim == 3 and array.shape[2] == 3:
        return np.ascontiguousarray(array)
    return _from_pil(Image.fromarray(array))


def _white_level(array: NDArray[Any]) -> int:
    if not np.isfinite(array).all() or array.min() < 0:
        raise InputError("pixel values must be finite and not negative")
    brightest = float(array.max())
    # Resampling leaves floats a little over their white.
    if array.dtype.kind == "f" and brightest < 300:
        return 1 if brightest < 2 else 255
    # Cameras keep 10, 12 or 14 bits in 16-bit files.
    bits = max(8, int(brightest).bit_length())
    return 2 ** (bits + bits % 2) - 1
