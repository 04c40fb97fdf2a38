"""A decoded picture of any mode, depth and colour profile, as 8-bit sRGB."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from faceproof.errors import InputError
from faceproof.media.frames import DEFAULT_LIMITS, ORIENTATION, Limits
from faceproof.types import Pixels


def upright(image: Image.Image) -> Image.Image:
    # Without a tag there is nothing to turn, and no need for the copy that Pillow would make.
    tagged = image.getexif().get(ORIENTATION, 1) != 1
    return ImageOps.exif_transpose(image) if tagged else image


def to_rgb(image: Image.Image, background: str = "white") -> Pixels:
    """The picture as a viewer shows it."""
    if image.mode == "F" or image.mode.startswith("I"):
        image = from_array(np.asarray(image))
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        colours = _to_srgb(image.convert("RGBA"), profile)
        image = Image.alpha_composite(Image.new("RGBA", image.size, background), colours)
    else:
        image = _to_srgb(image.convert("RGB") if image.mode == "P" else image, profile)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def from_array(array: NDArray[Any], limits: Limits = DEFAULT_LIMITS) -> Image.Image:
    return Image.fromarray(to_8_bits(array, limits))


def to_8_bits(array: NDArray[Any], limits: Limits = DEFAULT_LIMITS) -> Pixels:
    """An HxW, HxWx3 or HxWx4 array of any kind of number, with white at 255."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    channels_last = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not channels_last or array.dtype.kind not in "uif":
        raise InputError(
            f"expected an HxW, HxWx3 or HxWx4 array of numbers, got {array.shape} {array.dtype}"
        )
    limits.require_size(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        levels = array.astype(np.float32) * (255 / _white_level(array))
        array = np.rint(levels.clip(max=255)).astype(np.uint8)
    return np.ascontiguousarray(array)


def _to_srgb(image: Image.Image, embedded: bytes | None) -> Image.Image:
    if not embedded or image.mode not in ("RGB", "RGBA", "CMYK"):
        return image
    # Viewers show a picture whose profile is damaged as if it had none.
    with suppress(OSError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        if "srgb" not in ImageCms.getProfileDescription(profile).lower():
            srgb, mode = ImageCms.createProfile("sRGB"), image.mode.replace("CMYK", "RGB")
            return ImageCms.profileToProfile(image, profile, srgb, outputMode=mode) or image
    return image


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
