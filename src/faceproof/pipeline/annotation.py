"""Pictures of the evidence: each face's box, scores and overlays, above the verdict."""

import hashlib
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from faceproof import __version__
from faceproof.faces.scene import Scene
from faceproof.types import Assessment, Overlay, Pixels, Verdict

LONG_SIDE = 1024
FONT_SIZE = 18
LINE_HEIGHT = 24
MARGIN = 8
OVERLAY_OPACITY = 0.55
COLOURS = {Verdict.CLEAR: "#1a7f37", Verdict.ATTACK: "#cf222e"}
OTHER_COLOUR = "#9a6700"

Window = tuple[int, int, int, int]  # left, top, right and bottom, in pixels of the capture


def annotation_name(source: str | Pixels) -> str:
    """A file name that only this input has: equal names in two folders get different digests."""
    if isinstance(source, str):
        stem = re.sub(r"[^\w-]+", "_", Path(source).stem)[:48]
        identity = os.fsencode(Path(source).resolve())
    else:
        stem, identity = "picture", source.tobytes()
    return f"{stem}.{hashlib.sha256(identity).hexdigest()[:12]}.jpg"


def draw(scene: Scene, assessment: Assessment) -> Pixels:
    """The whole marked picture, above a banner with the verdict."""
    picture = Image.fromarray(marked(scene, assessment, (0, 0, *scene.capture.size)))
    banner_width = max(picture.width, LONG_SIDE // 2)
    lines = _summary(assessment, columns=int(banner_width / (0.54 * FONT_SIZE)))
    size = (banner_width, picture.height + len(lines) * LINE_HEIGHT + 2 * MARGIN)
    sheet = Image.new("RGB", size, COLOURS.get(assessment.verdict, OTHER_COLOUR))
    sheet.paste(picture)
    font = ImageFont.load_default(FONT_SIZE)
    for number, line in enumerate(lines):
        place = (MARGIN, picture.height + MARGIN + number * LINE_HEIGHT)
        ImageDraw.Draw(sheet).text(place, line, "white", font)
    return np.asarray(sheet)


def marked(scene: Scene, assessment: Assessment, window: Window) -> Pixels:
    """This part of the upright picture, 1024 pixels on its long side, with the evidence on it."""
    x, y, x_end, y_end = window
    part = scene.capture.rgb[y:y_end, x:x_end]
    scale = LONG_SIDE / max(part.shape)
    size = [max(1, round(scale * side)) for side in part.shape[1::-1]]
    pixels = cv2.resize(part, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)

    def placed(box: Sequence[float]) -> list[float]:
        return (scale * (np.divide(box, scene.shrink) - (x, y, x, y))).tolist()

    for assessed in assessment.faces:
        for finding in assessed.findings:
            if finding.overlay is not None:
                pixels = _blend(pixels, finding.overlay, placed(finding.overlay.box))

    picture = Image.fromarray(pixels)
    font = ImageFont.load_default(FONT_SIZE)
    pen = ImageDraw.Draw(picture)
    for assessed in assessment.faces:
        colour = COLOURS.get(assessed.verdict, OTHER_COLOUR)
        left, top, right, bottom = placed(assessed.face.box)
        pen.rectangle((left, top, right, bottom), outline=colour, width=3)
        corner = (max(left, 0), max(top - LINE_HEIGHT, 0))
        label = f" {assessed.verdict} "
        label_end = (corner[0] + pen.textlength(label, font), corner[1] + LINE_HEIGHT)
        pen.rectangle((corner, label_end), colour)
        pen.text(corner, label, "white", font)
    return np.asarray(picture)


def _summary(assessment: Assessment, columns: int) -> list[str]:
    lines = textwrap.wrap(f"{assessment.verdict.upper()}: {assessment.reason}", columns)
    for family, check in assessment.checks.items():
        if check.score is not None and check.threshold is not None:
            lines.append(f"{family}: score {check.score:.3f}, threshold {check.threshold:.3f}")
    trace = [f"{name}:{model}" for name, model in assessment.models.items()]
    footer = " ".join([f"faceproof {__version__}", *trace, assessment.profile or ""])
    return lines + textwrap.wrap(footer, columns)


def _blend(pixels: Pixels, overlay: Overlay, box: Sequence[float]) -> Pixels:
    """High values glow; low ones leave the picture as it is."""
    left, top, right, bottom = box
    rows, columns = overlay.values.shape
    across, down = (right - left) / columns, (bottom - top) / rows
    matrix = np.array([[across, 0, left + across / 2 - 0.5], [0, down, top + down / 2 - 0.5]])
    values = np.nan_to_num(overlay.values).clip(0, 1).astype(np.float32)
    heat = cv2.warpAffine(values, matrix, pixels.shape[1::-1])
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    weight = OVERLAY_OPACITY * heat[..., None]
    return (weight * colours + (1 - weight) * pixels).astype(np.uint8)
