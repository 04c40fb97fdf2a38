"""The depth that an iPhone embeds in a portrait photo, as HEIC or JPEG."""

import re

import numpy as np
from PIL import Image

from faceproof.errors import InputError
from faceproof.media.frames import SHAPE_TOLERANCE, DepthMap, Limits
from faceproof.media.pillow import decoding_errors, open_picture
from faceproof.media.sources import InputFile
from faceproof.types import Depth, Intrinsics

# Apple describes the depth in an XMP packet of its own, which no decoder passes on.
DEPTH_NAMESPACE = b"http://ns.apple.com/depthData/"
PACKET_START, PACKET_END = b"<x:xmpmeta", b"</x:xmpmeta>"


def read_portrait_depth(
    file: InputFile, size: tuple[int, int], limits: Limits
) -> tuple[DepthMap, Intrinsics | None] | None:
    """Millimetres, and intrinsics for the upright picture, which has this width and height.

    None unless the phone calls the depth `absolute`, which means measured. `relative` depth has no
    scale, and may have been inferred from the picture, so that a print gets a face's shape.
    """
    packet = _depth_packet(file.content or b"")
    if _field(packet, "depthData:Accuracy") != "absolute":
        return None
    with decoding_errors(limits):
        stored = _stored_levels(file, limits)
        if stored is None:
            return None
        levels, is_upright = stored
        low, high = (float(_field(packet, f"apdi:Float{end}Value")) for end in ("Min", "Max"))
        if not 0 <= low < high < np.inf:
            raise InputError("the photo's embedded depth is damaged")
        scale = np.linspace(low, high, 256, dtype=np.float32)
        scale[scale == 0] = np.nan
        is_disparity = _field(packet, "apdi:AuxiliaryImageType") == "disparity"
        millimetres = 1000 / scale if is_disparity else 1000 * scale
        return DepthMap(Depth(millimetres[levels]), is_upright), _intrinsics(packet, size)


def _depth_packet(content: bytes) -> str:
    middle = content.find(DEPTH_NAMESPACE)
    if middle < 0:
        return ""
    start, end = content.rfind(PACKET_START, 0, middle), content.find(PACKET_END, middle)
    return content[start:end].decode(errors="replace")


def _field(packet: str, name: str) -> str:
    """XMP writes a simple value as an element or as an attribute."""
    found = re.search(rf"""{name}(?:>|=["'])([^<"']*)""", packet)
    return found[1].strip() if found else ""


def _stored_levels(file: InputFile, limits: Limits) -> tuple[np.ndarray, bool] | None:
    """The 8-bit levels, and whether their decoder has turned them upright."""
    with open_picture(file, limits) as image:
        if image.format == "HEIF":
            for stored in image.info.get("depth_images", []):
                limits.require_size(*stored.size)
                return _levels(stored.to_pillow()), True
        elif image.format == "MPO":
            for number in range(1, image.n_frames):  # type: ignore[attr-defined]
                image.seek(number)
                if any(DEPTH_NAMESPACE in segment for _, segment in image.applist):  # type: ignore[attr-defined]
                    limits.require_size(*image.size)
                    return _levels(image), False
    return None


def _levels(image: Image.Image) -> np.ndarray:
    if image.mode not in ("L", "RGB"):
        raise InputError("the photo's embedded depth is not in 8 bits, as an iPhone's is")
    return np.asarray(image.convert("L"))


def _intrinsics(packet: str, size: tuple[int, int]) -> Intrinsics | None:
    """The matrix may be for the picture before it was turned, so only its focal length is taken."""
    focal = re.search(r"depthData:IntrinsicMatrix>\s*<rdf:Seq>\s*<rdf:li>([^<]+)", packet)
    sides = [_field(packet, f"depthData:IntrinsicMatrixReference{s}") for s in ("Width", "Height")]
    if not (focal and all(sides)):
        return None
    short, long = sorted(map(float, sides))
    is_cropped = abs(min(size) * long / (max(size) * short) - 1) > SHAPE_TOLERANCE
    pixels = float(focal[1]) * max(size) / long
    if is_cropped or not 0 < pixels < np.inf:
        return None
    return Intrinsics(pixels, pixels, size[0] / 2, size[1] / 2)
