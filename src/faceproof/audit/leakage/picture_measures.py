"""What a picture shows of how it was made, none of which should tell its label."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

from faceproof.errors import InputError
from faceproof.faces.scene import find_scene
from faceproof.media.images import open_image, read_image
from faceproof.types import Capture, Pixels

Measures = dict[str, str | float]

FACE_SIZE = "face size"
FILE_CUES = {
    "format": ("file format", "file suffix", "colour mode", "metadata"),
    "JPEG tables": ("JPEG tables", "mean JPEG quantiser", "JPEG subsampling"),
    "image size": ("size", "width", "height", "aspect ratio"),
}
PIXEL_CUES = {
    FACE_SIZE: ("face width in pixels", "face width in % of the picture's"),
    "borders": ("flat sides", "flat border in % of the picture", "black in % of the edge"),
}
SKETCH_PIXELS = 32
# Grey levels that JPEG adds to a flat band, and to black.
FLAT_GREY_LEVELS = 1.5
BLACK_GREY_LEVEL = 12


@dataclass(frozen=True)
class FileFacts:
    """`sketch` is a tiny grey copy, by which duplicates are found."""

    measures: Measures
    sketch: Pixels | None


def read_file_facts(path: Path, *, sketch: bool) -> FileFacts | str:
    """What the file's header says, or why it cannot be read."""
    try:
        with open_image(path) as image:
            width, height = image.size
            metadata = [name for name in ("exif", "icc_profile", "xmp") if image.info.get(name)]
            measures: Measures = {
                "file format": str(image.format),
                "file suffix": path.suffix,
                "colour mode": image.mode,
                "metadata": " and ".join(metadata) or "none",
                "size": f"{width}x{height}",
                "width": width,
                "height": height,
                "aspect ratio": round(width / height, 2),
            }
            if isinstance(image, JpegImagePlugin.JpegImageFile) and image.quantization:
                measures |= _jpeg_measures(image)
            return FileFacts(measures, _sketch(image) if sketch else None)
    except InputError as error:
        return str(error)


def read_pixel_measures(path: Path) -> Measures | str:
    """The main face's size and the picture's borders, or why it cannot be decoded."""
    try:
        rgb = read_image(path)
    except InputError as error:
        return str(error)
    measures = _border_measures(np.asarray(Image.fromarray(rgb).convert("L")))
    scene = find_scene(Capture(rgb))
    if scene.faces:
        width = scene.faces[0].width
        measures["face width in pixels"] = round(width)
        measures["face width in % of the picture's"] = round(100 * width / scene.capture.size[0])
    return measures


def _jpeg_measures(image: JpegImagePlugin.JpegImageFile) -> Measures:
    steps = np.concatenate(list(image.quantization.values()))
    sampling = {0: "4:4:4", 1: "4:2:2", 2: "4:2:0"}.get(
        JpegImagePlugin.get_sampling(image), "other"
    )
    return {
        "JPEG tables": f"set {hashlib.sha256(steps.tobytes()).hexdigest()[:8]}",
        "mean JPEG quantiser": round(float(steps[:64].mean()), 1),
        "JPEG subsampling": sampling,
    }


def _sketch(image: Image.Image) -> Pixels:
    # Decoding a JPEG at a fraction of its size is most of the saving.
    image.draft(None, (8 * SKETCH_PIXELS, 8 * SKETCH_PIXELS))
    grey = Image.fromarray(read_image(image)).convert("L")
    return np.asarray(grey.resize((SKETCH_PIXELS, SKETCH_PIXELS), Image.Resampling.BILINEAR))


def _border_measures(grey: Pixels) -> Measures:
    sides = [np.rot90(grey, turns) for turns in range(4)]
    bands = [_flat_lines(side[: max(1, len(side) // 4)]) / len(side) for side in sides]
    edge = np.concatenate([side[0] for side in sides])
    return {
        "flat sides": sum(band > 0 for band in bands),
        "flat border in % of the picture": round(100 * sum(bands)),
        "black in % of the edge": round(100 * float((edge <= BLACK_GREY_LEVEL).mean())),
    }


def _flat_lines(lines: NDArray[np.uint8]) -> int:
    """How many lines, from the first on, hold one grey level."""
    level = np.median(lines[0])
    for index, line in enumerate(lines):
        if np.abs(line - level).mean() > FLAT_GREY_LEVELS:
            return index
    return len(lines)
