"""A picture and its depth, read into one `Capture`."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps

from faceproof.media.depth import ORIENTATION, DepthNear, read_oriented_depth
from faceproof.media.images import ImageSource, open_image, read_image
from faceproof.types import Capture, Depth, Intrinsics

# A depth sensor's 848x480 covers the same view as 1280x720, though the shapes differ by 0.6%.
SHAPE_TOLERANCE = 0.01


def read_capture(
    image: ImageSource | Capture,
    depth: ImageSource | None = None,
    *,
    depth_near: DepthNear | None = None,
    intrinsics: Intrinsics | None = None,
) -> Capture:
    """An upright capture. `intrinsics` are in pixels of the upright picture."""
    capture = image if isinstance(image, Capture) else Capture(read_image(image))
    if intrinsics is not None:
        capture = replace(capture, intrinsics=intrinsics)
    if depth is None:
        return capture
    return with_depth(capture, image, *read_oriented_depth(depth, depth_near))


def with_depth(
    capture: Capture, image: ImageSource | Capture, measured: Depth, upright: bool
) -> Capture:
    """`capture`, read from `image`, with depth that a tag of its own may have put `upright`."""
    if not upright and not isinstance(image, Capture | np.ndarray):
        # Cameras tag the picture and leave the depth as the sensor read it.
        turned = _turn(measured, _orientation(image))
        if covers_picture(turned, capture.size):
            measured = turned
    return replace(capture, depth=measured)


def covers_picture(depth: Depth, size: tuple[int, int]) -> bool:
    """Whether `depth` has the shape of a picture of this width and height, at any scale."""
    rows, columns = depth.values.shape
    rounding = 0.5 / rows + 0.5 / columns
    return abs(columns * size[1] / (rows * size[0]) - 1) <= SHAPE_TOLERANCE + rounding


def _orientation(source: ImageSource) -> int:
    with open_image(source) as image:  # type: ignore[arg-type]
        # The HEIC reader turns the picture itself and keeps the tag under this name. The base
        # class reads the tag from the header alone, where PNG's would decode the picture again.
        tag = Image.Image.getexif(image).get(ORIENTATION, 1)
        return image.info.get("original_orientation") or tag


def _turn(depth: Depth, orientation: int) -> Depth:
    if orientation == 1:
        return depth
    image = Image.fromarray(depth.values)
    image.getexif()[ORIENTATION] = orientation
    return replace(depth, values=np.array(ImageOps.exif_transpose(image)))
