"""Depth maps as people have them."""

import math
import re
from typing import Any, Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceproof.errors import InputError
from faceproof.media.frames import DEFAULT_LIMITS, ORIENTATION, DepthMap, Limits
from faceproof.media.pillow import decoding_errors, open_picture
from faceproof.media.pixels import upright
from faceproof.media.sources import ImageSource, InputFile, read_file
from faceproof.types import Depth, Floats

# In 8-bit depth, which end of the grey scale is near the camera.
DepthNear = Literal["bright", "dark"]
# The length of one step of the stored values: "m", "0.1mm", or a number of millimetres.
DepthUnit = str | float

MILLIMETRES_IN = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0}
SATURATED = 65535
# No sensor measures under 20 mm and no face is measured at 20 m, so this tells the units apart.
METRES_BELOW = 20
# Lossy formats tint a grey picture by a few levels.
GREY_TOLERANCE = 4

COLOURISED = (
    "it is a colour picture; a colour map hides the distances, so save the sensor's own values "
    "as a 16-bit PNG in millimetres"
)
NO_DIRECTION = (
    "its values fit in 8 bits, so they are grey levels and not millimetres; say which end is "
    "near the camera, with --depth-near (depth_near) bright or dark, or give their unit with "
    "--depth-unit (depth_unit)"
)


def read_depth_map(
    source: ImageSource,
    near: DepthNear | None = None,
    unit: DepthUnit | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> DepthMap:
    """Read depth, for `Frame.with_sensor`.

    Args:
        source: A picture or .npy file in any form that `read_file` takes, a PIL image or an array.
        near: Which end of 8-bit grey levels is near. It has no effect on any other depth.
        unit: The length of one step. Without it, integers are millimetres, and floats metres or
            millimetres.
        limits: The size past which it is refused.

    Example:
        >>> read_depth_map("d405.png", unit="0.1mm").depth.values  # HxW millimetres
    """
    if near is not None and near not in get_args(DepthNear):
        raise InputError(f"depth_near must be bright or dark, got {near!r}")
    step = None if unit is None else parse_depth_unit(unit)
    try:
        stored, turned = _load(source, limits)
        return DepthMap(_interpret(_one_channel(stored, limits), near, step), turned)
    except InputError as error:
        raise type(error)(f"depth: {error}") from error


def parse_depth_unit(unit: DepthUnit) -> float:
    """The millimetres in one step."""
    # A spreadsheet may have saved a decimal comma.
    text = str(unit).lower().replace(",", ".").replace(" ", "")
    parts = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?)?([ucm]?m)?", text)
    step = float(parts[1] or 1) * MILLIMETRES_IN[parts[2] or "mm"] if parts and text else 0
    if not 0 < step < math.inf:
        raise InputError(f"depth_unit must be a length, such as mm, cm, m or 0.1mm; got {unit!r}")
    return step


def _load(source: ImageSource, limits: Limits) -> tuple[NDArray[Any], bool]:
    """The stored values, and whether an EXIF tag of their own has turned them upright."""
    if isinstance(source, np.ndarray):
        return source, False
    if isinstance(source, Image.Image):
        if _has_16_bit_channels(source):
            raise InputError("PIL cuts 16-bit channels to 8 bits; pass the file's path or bytes")
        with decoding_errors(limits):
            limits.require_size(*source.size)
            return _picture_values(source)
    file = read_file(source)
    if file.head.startswith(np.lib.format.MAGIC_PREFIX):
        return _load_npy(file), False
    with open_picture(file, limits) as image:
        if _has_16_bit_channels(image):
            return _load_16_bit_channels(file), False
        return _picture_values(image)


def _load_npy(file: InputFile) -> NDArray[Any]:
    try:
        if file.content is None:
            # Mapped, so that a file past the pixel limit is refused before it is read.
            return np.lib.format.open_memmap(str(file.path), mode="r")
        return np.lib.format.read_array(file.open(), allow_pickle=False)
    except (OSError, ValueError, MemoryError) as error:
        raise InputError(f"the .npy file must hold one whole array of numbers ({error})") from error


def _has_16_bit_channels(image: Image.Image) -> bool:
    """Pillow would keep only the high byte of each. It cannot tell once it has decoded them."""
    return image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", ""))


def _picture_values(image: Image.Image) -> tuple[NDArray[Any], bool]:
    turned = image.getexif().get(ORIENTATION, 1) != 1
    image = upright(image)
    if image.mode not in ("L", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA")
    return np.asarray(image), turned


def _load_16_bit_channels(file: InputFile) -> NDArray[Any]:
    with file.open() as stream:
        stored = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is None:
        raise InputError("the file is damaged or cut short")
    return stored


def _one_channel(stored: NDArray[Any], limits: Limits) -> NDArray[Any]:
    if stored.ndim == 3 and stored.shape[0] == 1:
        stored = stored[0]
    shaped = stored.ndim == 2 or (stored.ndim == 3 and stored.shape[2] in (1, 3, 4))
    if not shaped or stored.dtype.kind not in "uif" or not stored.size:
        raise InputError(f"expected an HxW array of numbers, got {stored.shape} {stored.dtype}")
    limits.require_size(stored.shape[1], stored.shape[0])
    if isinstance(stored, np.ma.MaskedArray):
        stored = stored.filled(0)
    if stored.ndim == 2:
        return stored
    colours = np.nan_to_num(stored[..., :3], posinf=0, neginf=0)
    if np.ptp(colours, axis=2).max() > (GREY_TOLERANCE if stored.dtype == np.uint8 else 0):
        raise InputError(COLOURISED)
    opaque = stored[..., 3] > 0 if stored.shape[2] == 4 else True
    return stored[..., 0] * opaque


def _interpret(stored: NDArray[Any], near: DepthNear | None, step: float | None) -> Depth:
    values = np.array(stored, np.float32, order="C")
    if step is not None:
        holes = (values <= 0) | (values == SATURATED) | np.isinf(values)
        return Depth(np.where(holes, np.float32(np.nan), values * np.float32(step)))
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
