"""Presentation attack instruments: a picture of a face on a screen, on paper or on cloth."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.synth.morph_sets.varied.effects import add_noise, log_uniform, saturate
from faceproof.synth.selfie_sets import painting
from faceproof.synth.selfie_sets.painting import FaceSpot, Size, paint, whole
from faceproof.types import Floats, Pixels

# Gives a picture of this size with the face at this spot.
Photograph = Callable[[Size, FaceSpot], Pixels]
# For each kind of screen: its height over its width, and its width in face heights.
SCREENS = {
    "phone": ((1.75, 2.2), (1.05, 3.2)),
    "tablet": ((0.45, 1.5), (2.0, 7.0)),
    "monitor": ((0.55, 0.75), (2.5, 7.0)),
}


@dataclass(frozen=True, eq=False)
class Instrument:
    """A flat thing that shows a face at `spot`, seen from straight ahead."""

    rgba: Pixels
    spot: FaceSpot


def screen(
    rng: Generator, species: str, photograph: Photograph, face_px: float, widest: float
) -> Instrument:
    """One of `SCREENS`, up to `widest` face heights: the photo, perhaps in an app, in a bezel."""
    aspects, widths = SCREENS[species]
    aspect = rng.uniform(*aspects)
    width = face_px * max(min(log_uniform(rng, *widths), widest), widths[0] / 2, 1.5 / aspect)
    size = (round(width), round(aspect * width))
    dark = rng.random() < 0.7
    page = painting.filled(size, paint(rng, 0, 30) if dark else paint(rng, 215, 255))
    # A photo of another shape than the screen leaves bars, which the app fills.
    shown = np.array(size)
    if rng.random() < 0.65:
        long = int(aspect > 1)
        shown[long] = min(size[long], max(1.5 * face_px, min(size) * rng.uniform(0.7, 1.6)))
    left, top = whole((size - shown) * rng.uniform(0.3, 0.6))
    photo, spot = _composed(rng, photograph, (int(shown[0]), int(shown[1])), face_px)
    page[top : top + shown[1], left : left + shown[0]] = photo
    if rng.random() < 0.6:
        _draw_controls(rng, page, paint(rng, 170, 255) if dark else paint(rng, 0, 90))

    side = max(2, round(min(size) * log_uniform(rng, 0.015, 0.09)))
    ends = side * (round(rng.uniform(2, 4)) if species == "phone" and rng.random() < 0.3 else 1)
    bezel = paint(rng, 0, 35) if rng.random() < 0.85 else paint(rng, 150, 250)
    outer = (size[0] + 2 * side, size[1] + 2 * ends)
    radius = min(outer) * rng.uniform(0.04, 0.14) * (species != "monitor")
    body = painting.filled(outer, paint(rng) if rng.random() < 0.4 else bezel)
    rim = side * rng.uniform(0.2, 0.6)
    painting.rounded_box(body, (rim, rim, outer[0] - rim, outer[1] - rim), radius, bezel)
    glass = _rounded_mask(size, max(radius - ends, 0))
    cv2.copyTo(glowing(rng, page), glass, body[ends:-ends, side:-side])
    if species == "phone" and rng.random() < 0.5:
        notch = size[0] * np.array([rng.choice([0.025, 0.2]), 0.035])
        centre = np.array([outer[0] / 2, ends + notch[1] / 2])
        painting.rounded_box(body, (*(centre - notch), *(centre + notch)), notch[1], bezel)
    rgba = painting.with_alpha(with_glare(rng, body), _rounded_mask(outer, radius))
    return Instrument(rgba, FaceSpot(spot.x + left + side, spot.y + top + ends, face_px))


def paper(rng: Generator, photograph: Photograph, face_px: float) -> Instrument:
    """A print, from a passport photo to a page, with or without a margin, and a little bent."""
    width = face_px * log_uniform(rng, 0.95, 2.6)
    size = (round(width), round(max(width * rng.uniform(0.7, 1.5), face_px * rng.uniform(1.45, 2))))
    photo, spot = _composed(rng, photograph, size, face_px)
    margins = face_px * rng.choice([0, 0, 0.06, 0.1, 0.6]) * rng.uniform(0.5, 1.3, 4)
    top, bottom, left, right = whole(margins).tolist()
    white = paint(rng, 225, 255).tolist()
    sheet = cv2.copyMakeBorder(photo, top, bottom, left, right, cv2.BORDER_CONSTANT, value=white)
    if bottom > face_px / 4 and rng.random() < 0.5:
        painting.write(rng, sheet, (left, len(sheet) - bottom / 2), bottom / 4, paint(rng, 0, 80))
    sheet = inked(rng, sheet)
    sheet = with_glare(rng, sheet) if rng.random() < 0.4 else sheet
    flat = Instrument(
        cv2.cvtColor(sheet, cv2.COLOR_RGB2RGBA), FaceSpot(spot.x + left, spot.y + top, face_px)
    )
    return bent(rng, flat, rng.uniform(0, 0.05), (3, 3))


def cut_out(
    rng: Generator, rgb: Pixels, mask: Pixels, spot: FaceSpot, *, rough: bool
) -> Instrument:
    """The person of `mask`, down to the chin or chest. Scissors leave a `rough` outline."""
    left, top, right, bottom = rng.uniform((-1.1, -1.2, 0.6, 0.52), (-0.6, -0.9, 1.1, 1.2))
    first, last = painting.projected([(left, top), (right, bottom)], spot.matrix)
    kept = np.zeros_like(mask)
    cv2.rectangle(kept, whole(first).tolist(), whole(last).tolist(), [255], -1)
    alpha = cv2.min(mask, kept)
    if rough:
        margin = 1 + round(spot.height * rng.uniform(0, 0.15))
        grown = cv2.dilate((alpha > 127).view(np.uint8), np.ones((margin, margin), np.uint8))
        outlines = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cuts = [cv2.approxPolyDP(outline, spot.height / 40, True) for outline in outlines]
        alpha = cv2.fillPoly(np.zeros_like(mask), cuts, [255], cv2.LINE_AA)
    return Instrument(painting.with_alpha(inked(rng, rgb), alpha), spot)


def bent(rng: Generator, flat: Instrument, depth: float, waves: Size) -> Instrument:
    """`flat` with `waves` across and down, that move it by about `depth` face heights."""
    reach = float(depth * flat.spot.height)
    pad = round(2 * reach) + 1
    rgba = cv2.copyMakeBorder(flat.rgba, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
    size = painting.size_of(rgba)
    across, down = (reach * painting.smooth_field(rng, size, waves) for _ in range(2))
    spot = FaceSpot(flat.spot.x + pad, flat.spot.y + pad, flat.spot.height)
    row, column = round(spot.y), round(spot.x)
    across += np.arange(size[0], dtype=np.float32) - across[row, column]
    down += np.arange(size[1], dtype=np.float32)[:, None] - down[row, column]
    return Instrument(cv2.remap(rgba, across, down, cv2.INTER_LINEAR), spot)


def backlit(rng: Generator, rgb: Pixels) -> Pixels:
    """A screen's tones: bluish, harsh and often blown out."""
    gains = log_uniform(rng, 0.7, 1.45) * np.exp(rng.normal((-0.03, 0, 0.07), 0.05))
    black = rng.uniform(0, 22) * np.exp(rng.normal((0, 0, 0.25), 0.12))
    rgb = saturate(rgb, rng.uniform(0.75, 1.4))
    return painting.toned(rgb, gains, log_uniform(rng, 0.9, 1.6), black)


def glowing(rng: Generator, rgb: Pixels) -> Pixels:
    """As a camera sees a screen: backlit, soft, and some with moiré or refresh bands."""
    rgb = backlit(rng, rgb)
    if rng.random() < 0.35:
        size = painting.size_of(rgb)
        pitch = rng.normal(0, 1, 2).astype(np.float32) * rng.choice([0.15, 0.9])
        phase = np.add.outer(pitch[1] * np.arange(size[1]), pitch[0] * np.arange(size[0]))
        phase = phase.astype(np.float32) + 8 * painting.smooth_field(rng, size, (3, 3))
        depth, fringe = rng.uniform(2, 9), rng.choice([0, 2.1])
        waves = [128 + depth * np.sin(phase + np.float32(c * fringe)) for c in range(3)]
        rgb = cv2.multiply(rgb, cv2.merge(waves).astype(np.uint8), scale=1 / 128)
    return painting.blurred(rgb, rng.uniform(0, 1))


def faded(rng: Generator, rgb: Pixels) -> Pixels:
    """A print's tones: weak blacks and a colour cast."""
    rgb = saturate(rgb, rng.uniform(0.65, 1.3) * (rng.random() > 0.04))
    gains = log_uniform(rng, 0.7, 1.2) * np.exp(rng.normal(0, 0.03, 3))
    return painting.toned(rgb, gains, log_uniform(rng, 0.85, 1.4), paint(rng, 0, 30))


def inked(rng: Generator, rgb: Pixels) -> Pixels:
    """As a printer leaves it: faded, soft, and some with grain and the print head's bands."""
    rgb = faded(rng, rgb)
    if rng.random() < 0.3:
        rgb = painting.shaded(rng, add_noise(rng, rgb, rng.uniform(2, 7)), 0.025, (1, 60))
    return painting.shaded(rng, painting.blurred(rgb, rng.uniform(0, 0.9)), 0.08)


def with_glare(rng: Generator, rgb: Pixels) -> Pixels:
    """Windows and lamps, mirrored in glass or gloss."""
    glare = np.zeros((48, 48, 3), np.uint8)
    for _ in range(rng.integers(4)):
        corners = rng.uniform(0, 48, 2) + rng.normal(0, rng.choice([3, 20]), (4, 2))
        light = log_uniform(rng, 6, 80) * np.exp(rng.normal((-0.1, 0, 0.1), 0.08))
        cv2.fillConvexPoly(glare, cv2.convexHull(whole(corners)), light.tolist(), cv2.LINE_AA)
    soft = painting.blurred(glare, log_uniform(rng, 0.5, 6))
    return cv2.add(rgb, cv2.resize(soft, painting.size_of(rgb)))


def _composed(
    rng: Generator, photograph: Photograph, size: Size, face_px: float
) -> tuple[Pixels, FaceSpot]:
    slack = np.maximum(size - face_px * np.array([1.1, 1.45]), 0)
    x, y = np.divide(size, 2) + slack * rng.uniform((-0.3, -0.4), (0.3, 0.1)) + (0, 0.1 * face_px)
    spot = FaceSpot(x, y, face_px)
    return photograph(size, spot), spot


def _rounded_mask(size: Size, radius: float) -> Pixels:
    mask = np.zeros(size[::-1], np.uint8)
    painting.rounded_box(mask, (0, 0, *size), radius, 255)
    return mask


def _draw_controls(rng: Generator, page: Pixels, ink: Floats) -> None:
    """Lines of text and rows of icons, near the top and the bottom."""
    width, height = painting.size_of(page)
    unit = min(width, height) * rng.uniform(0.025, 0.06)
    for _ in range(rng.integers(1, 7)):
        y = height * (rng.uniform(0.02, 0.13) if rng.random() < 0.4 else rng.uniform(0.8, 0.98))
        if rng.random() < 0.5:
            painting.write(rng, page, (width * rng.uniform(0.03, 0.4), y), unit, ink)
            continue
        colourful = rng.random() < 0.3
        for x in width * np.linspace(0.1, 0.9, rng.integers(2, 9)):
            box = np.array([x, y, x, y]) + unit * rng.uniform(0.3, 0.7) * np.array([-1, -1, 1, 1])
            painting.rounded_box(page, box, unit / 3, paint(rng) if colourful else ink)
