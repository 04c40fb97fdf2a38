"""A picture and its depth, read into one `Capture`."""

from faceproof.media.depth import DepthNear, DepthUnit, read_depth_map
from faceproof.media.readers import open_media
from faceproof.media.sources import ImageSource
from faceproof.types import Capture, Intrinsics


def read_capture(
    image: ImageSource | Capture,
    depth: ImageSource | None = None,
    *,
    depth_near: DepthNear | None = None,
    depth_unit: DepthUnit | None = None,
    intrinsics: Intrinsics | None = None,
) -> Capture:
    """An upright capture at full size. `intrinsics` are in pixels of the upright picture."""
    frame = open_media(image).only_frame()
    measured = None if depth is None else read_depth_map(depth, depth_near, depth_unit)
    return frame.with_sensor(measured, intrinsics).capture
