"""What every reader is asked for, and the frames that it yields."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import numpy as np
from PIL import ExifTags, Image, ImageOps

from faceproof.errors import InputError
from faceproof.types import Capture, Depth, Intrinsics

MAX_PIXELS = 120_000_000
MAX_PAGES = 32
SAMPLED_FRAMES = 16
ORIENTATION = ExifTags.Base.Orientation
# A depth sensor's 848x480 covers the same view as 1280x720, though the shapes differ by 0.6%.
SHAPE_TOLERANCE = 0.01


class OverLimitError(InputError):
    """An input has more pixels, pages or frames than the limit."""


@dataclass(frozen=True)
class Limits:
    """What is refused before it is decoded."""

    max_pixels: int = MAX_PIXELS
    max_clip_frames: int = 36_000  # ten minutes at 60 frames a second
    max_clip_pixels: int = 8192 * 4320  # a frame of 8K video

    def require_size(self, width: int, height: int) -> None:
        if width * height > self.max_pixels:
            raise OverLimitError(
                f"{width}x{height} is over the limit of {self.max_pixels:,} pixels"
            )
        if width * height == 0:
            raise InputError("the picture is empty")


DEFAULT_LIMITS: Limits = Limits()
# For uploads: 30 seconds at 30 frames a second, in 4K.
SHORT_CLIP: Limits = Limits(max_clip_frames=900, max_clip_pixels=4096 * 2160)


@dataclass(frozen=True)
class ReadOptions:
    """A large JPEG may be decoded smaller, so long as `long_side` pixels remain.

    `sampled` frames stand for a clip. Hidden content is looked for only `with_hidden`.
    """

    limits: Limits = DEFAULT_LIMITS
    long_side: int | None = None
    sampled: int = SAMPLED_FRAMES
    with_hidden: bool = True


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Depth as its file gives it. It is `upright` if the file says which way up it is."""

    depth: Depth
    upright: bool = False


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of an input, upright by its tag: a photo, a page, or a frame of a clip.

    Each pixel of `capture` stands for `shrink` by `shrink` of the file's. `label` says where in
    the file it is. An `optional` frame, such as a PDF's logo, need not show a face, but one that
    it shows must be judged.
    """

    capture: Capture
    label: str = ""
    optional: bool = False
    shrink: int = 1
    exif_orientation: int = 1
    decode_again: Callable[[int], "Frame"] | None = None
    read_embedded_depth: Callable[[], tuple[DepthMap, Intrinsics | None] | None] | None = None

    def enlarged(self, long_side: int) -> "Frame":
        """This frame with at least `long_side` pixels, or as many as its file has."""
        if self.shrink == 1 or self.decode_again is None:
            return self
        larger = self.decode_again(long_side)
        camera = _scaled(self.capture.intrinsics, self.shrink / larger.shrink)
        capture = Capture(larger.capture.rgb, self.capture.depth, camera)
        return replace(self, capture=capture, shrink=larger.shrink)

    def with_sensor(self, depth: DepthMap | None, intrinsics: Intrinsics | None) -> "Frame":
        """Add depth, and intrinsics in pixels of the upright picture at its full size."""
        capture = self.capture
        if depth is not None:
            capture = replace(capture, depth=self._turned_to_match(depth))
        if intrinsics is not None:
            capture = replace(capture, intrinsics=_scaled(intrinsics, 1 / self.shrink))
        return replace(self, capture=capture)

    def with_embedded_depth(self) -> "Frame":
        """Add the depth of a phone's portrait photo, unless the frame has depth already."""
        if self.capture.depth is not None or self.read_embedded_depth is None:
            return self
        depth, camera = self.read_embedded_depth() or (None, None)
        return self.with_sensor(depth, None if self.capture.intrinsics else camera)

    def _turned_to_match(self, stored: DepthMap) -> Depth:
        if stored.upright or self.exif_orientation == 1:
            return stored.depth
        # Cameras tag the picture and leave the depth as the sensor read it.
        image = Image.fromarray(stored.depth.values)
        image.getexif()[ORIENTATION] = self.exif_orientation
        turned = replace(stored.depth, values=np.array(ImageOps.exif_transpose(image)))
        return turned if covers_picture(turned, self.capture.size) else stored.depth


def covers_picture(depth: Depth, size: tuple[int, int]) -> bool:
    """Whether `depth` has the shape of a picture of this width and height, at any scale."""
    rows, columns = depth.values.shape
    rounding = 0.5 / rows + 0.5 / columns
    return abs(columns * size[1] / (rows * size[0]) - 1) <= SHAPE_TOLERANCE + rounding


def require_page_count(count: int, unit: str = "pictures") -> None:
    if count > MAX_PAGES:
        raise OverLimitError(f"the file holds {count} {unit}, over the limit of {MAX_PAGES}")


def sample_places(count: int, options: ReadOptions) -> set[int]:
    """The places of the frames that stand for a clip, evenly spread from its first to its last."""
    if count == 0:
        raise InputError("the recording has no frames")
    if count > (limit := options.limits.max_clip_frames):
        raise OverLimitError(f"the recording is over the limit of {limit:,} frames")
    steps = range(options.sampled)
    return {round(step * (count - 1) / max(options.sampled - 1, 1)) for step in steps}


def _scaled(camera: Intrinsics | None, factor: float) -> Intrinsics | None:
    return camera and Intrinsics(*(value * factor for value in astuple(camera)))
