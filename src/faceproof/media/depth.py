"""Depth maps as people have them."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from faceproof.errors import InputError
from faceproof.media.images import MAX_PIXELS, ImageSource, open_image
from faceproof.types import Depth, Floats

# In 8-bit depth, which end of the grey scale is near the camera.
DepthNear = Literal["bright", "dark"]

SATURATED = 65535
# No sensor measures under 20 mm and no face is measured at 20 m, so this tells the units apart.
METRES_BELOW = 20
# Lossy formats tint a grey picture by a few levels.
GREY_TOLERANCE = 4
ORIENTATION = ExifTags.Base.Orientation

COLOURISED = (
    "it is a colour picture; a colour map hides the distances, so save the sensor's own values "
    "as a 16-bit PNG in millimetres"
)
NO_DIRECTION = (
    "its values fit in 8 bits, so they are grey levels and not millimetres; say which end is "
    "near the camera, with --depth-near (depth_near) bright or dark"
)


def read_depth(source: ImageSource, near: DepthNear | None = None) -> Depth:
    """Depth from a picture or .npy file, its bytes, a PIL image or an array.

    `near` is needed for 8-bit depth and has no effect on any other.
    """
    return read_oriented_depth(source, near)[0]


def read_oriented_depth(source: ImageSource, near: DepthNear | None) -> tuple[Depth, bool]:
    """The depth, and whether an EXIF tag of its own has turned it upright."""
    if near is not None and near not in get_args(DepthNear):
        raise InputError(f"depth_near must be bright or dark, got {near!r}")
    try:
        if isinstance(source, np.ndarray):
            stored, turned = source, False
        elif _is_npy(source):
            stored, turned = _load_npy(source), False
        else:
            stored, turned = _load_picture(source)
        return _interpret(_one_channel(stored), near), turned
    except InputError as error:
        raise InputError(f"depth: {error}") from error


def _is_npy(source: Any) -> bool:
    magic = np.lib.format.MAGIC_PREFIX
    if isinstance(source, str | os.PathLike):
        # If it cannot be opened, the picture reader says why.
        with suppress(OSError, ValueError), Path(source).open("rb") as file:
            return file.read(len(magic)) == magic
    return isinstance(source, bytes) and source.startswith(magic)


def _load_npy(source: Any) -> NDArray[Any]:
    try:
        if isinstance(source, bytes):
            return np.lib.format.read_array(io.BytesIO(source), allow_pickle=False)
        # Mapped, so that a file past the pixel limit is refused before it is read.
        return np.lib.format.open_memmap(source, mode="r")
    except (OSError, ValueError, MemoryError) as error:
        raise InputError(f"the .npy file must hold one whole array of numbers ({error})") from error


def _load_picture(source: Any) -> tuple[NDArray[Any], bool]:
    with open_image(source) as image:
        if image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", "")):
            return _load_16_bit_channels(source), False
        # Asking a PNG for its tag decodes it, so this comes after the look at its tiles.
        turned = image.getexif().get(ORIENTATION, 1) != 1
        upright = ImageOps.exif_transpose(image) if turned else image
        if upright.mode not in ("L", "F") and not upright.mode.startswith("I"):
            upright = upright.convert("RGBA")
        return np.asarray(upright), turned


def _load_16_bit_channels(source: Any) -> NDArray[Any]:
    """Pillow would keep only the high byte of each."""
    if isinstance(source, Image.Image):
        raise InputError("PIL cuts 16-bit channels to 8 bits; pass the file's path or bytes")
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    stored = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is None:
        raise InputError("the file is damaged or cut short")
    return stored


def _one_channel(stored: NDArray[Any]) -> NDArray[Any]:
    if stored.ndim == 3 and stored.shape[0] == 1:
        stored = stored[0]
    shaped = stored.ndim == 2 or (stored.ndim == 3 and stored.shape[2] in (1, 3, 4))
    if not shaped or stored.dtype.kind not in "uif" or not stored.size:
        raise InputError(f"expected an HxW array of numbers, got {stored.shape} {stored.dtype}")
    if stored.shape[0] * stored.shape[1] > MAX_PIXELS:
        raise InputError(f"{stored.shape[1]}x{stored.shape[0]} is over {MAX_PIXELS:,} pixels")
    if isinstance(stored, np.ma.MaskedArray):
        stored = stored.filled(0)
    if stored.ndim == 2:
        return stored
    colours = np.nan_to_num(stored[..., :3], posinf=0, neginf=0)
    if np.ptp(colours, axis=2).max() > (GREY_TOLERANCE if stored.dtype == np.uint8 else 0):
        raise InputError(COLOURISED)
    opaque = stored[..., 3] > 0 if stored.shape[2] == 4 else True
    return stored[..., 0] * opaque


def _interpret(stored: NDArray[Any], near: DepthNear | None) -> Depth:
    values = np.array(stored, np.float32, order="C")
    np.copyto(values, np.nan, where=(values <= 0) | (values >= SATURATED))
    farthest = np.fmax.reduce(values, axis=None)
    if not farthest <= 255:
        return Depth(_in_millimetres(values) if stored.dtype.kind == "f" else values)
    if stored.dtype.kind == "f" and not np.array_equal(values, values.round(), equal_nan=True):
        return Depth(_in_millimetres(values))
    if stored.dtype.kind == "f" and farthest < METRES_BELOW:
        return Depth(values * 1000)
    if near is None:
        raise InputError(NO_DIRECTION)
    # Both ends of the scale stand for everything beyond them.
    values[values == 255] = np.nan
    return Depth(255 - values if near == "bright" else values, metric=False)


def _in_millimetres(values: Floats) -> Floats:
    if np.count_nonzero(values < METRES_BELOW) > 0.01 * np.count_nonzero(values > 0):
        values *= 1000
        values[abs(values - SATURATED) < 0.5] = np.nan
    return values
