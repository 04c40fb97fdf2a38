"""Ways to spoil a portrait, and harmless changes, for the quality tests and benchmark.

Each takes a picture and its face. Sizes are for a face with 134 pixels between the eyes, as in
the London set, and are scaled to the face at hand.
"""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageOps

from faceproof.examples import CLEAN
from faceproof.faces.mesh import FACE_OUTLINE
from faceproof.media.images import read_image
from faceproof.types import Face, Pixels

Change = Callable[[Pixels, Face], Pixels]
LONDON_EYE_DISTANCE = 134
MASK_OUTLINE = [234, 93, 132, 58, 172, 150, 152, 379, 397, 288, 361, 323, 454, 346, 197, 117]
CHEEK = 205


def _scaled(length: float, face: Face) -> float:
    return length * face.eye_distance / LONDON_EYE_DISTANCE


def _clipped(values: np.ndarray) -> Pixels:
    return values.round().clip(0, 255).astype(np.uint8)


def grey(rgb: Pixels, _: Face) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def tones(curve: Callable[[np.ndarray], np.ndarray]) -> Change:
    return lambda rgb, _: cv2.LUT(rgb, _clipped(curve(np.arange(256.0))))


def brightness(gain: float) -> Change:
    return tones(lambda level: gain * level)


def posterised(levels: int) -> Change:
    return tones(lambda level: (level * levels // 256 + 0.5) * 256 / levels)


def two_tone(rgb: Pixels, face: Face) -> Pixels:
    return tones(lambda level: 255.0 * (level > 127))(grey(rgb, face), face)


def blur(sigma: float) -> Change:
    return lambda rgb, face: cv2.GaussianBlur(rgb, (0, 0), _scaled(sigma, face))


def motion_blur(length: float, degrees: float) -> Change:
    def smear(rgb: Pixels, face: Face) -> Pixels:
        reach = round(_scaled(length, face) / 2)
        step = reach * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
        cv2.line(kernel, *(np.rint(reach + sign * step).astype(int) for sign in (1, -1)), 1)
        return cv2.filter2D(rgb, -1, kernel / kernel.sum())

    return smear


def enlarged(factor: float, interpolation: int) -> Change:
    """A thumbnail, `factor` times smaller, brought back to the picture's size."""

    def resample(rgb: Pixels, face: Face) -> Pixels:
        scale = 1 / _scaled(factor, face)
        small = cv2.resize(rgb, None, None, scale, scale, cv2.INTER_AREA)
        return cv2.resize(small, rgb.shape[1::-1], interpolation=interpolation)

    return resample


def noise(sigma: float) -> Change:
    def add(rgb: Pixels, face: Face) -> Pixels:
        grain = np.random.default_rng(0).standard_normal(rgb.shape, np.float32)
        return _clipped(rgb + _scaled(sigma, face) * grain)

    return add


def jpeg(quality: int) -> Change:
    def compress(rgb: Pixels, _: Face) -> Pixels:
        encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)

    return compress


def chip(rgb: Pixels, face: Face) -> Pixels:
    """As a passport's chip holds it: 90 pixels between the eyes, and about 15 kB."""
    scale = min(90 / face.eye_distance, 1)
    return jpeg(60)(cv2.resize(rgb, None, None, scale, scale, cv2.INTER_AREA), face)


def cartoon(rgb: Pixels, face: Face) -> Pixels:
    size = 2 * round(_scaled(4, face)) + 1
    smooth = cv2.medianBlur(rgb, size)
    lines = cv2.adaptiveThreshold(
        grey(smooth, face)[..., 0], 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, size, 3
    )
    return posterised(10)(smooth, face) * lines[..., None]


def sketch(rgb: Pixels, face: Face) -> Pixels:
    plain = grey(rgb, face)
    return cv2.divide(plain, blur(8)(plain, face), scale=250)


def cropped(left: float, top: float, right: float, bottom: float) -> Change:
    """Leave these margins around the face, in its widths and heights."""

    def cut(rgb: Pixels, face: Face) -> Pixels:
        margins = np.multiply((-left, -top, right, bottom), (face.width, face.height) * 2)
        x0, y0, x1, y1 = np.add(face.box, margins).clip(0).astype(int)
        return np.ascontiguousarray(rgb[y0:y1, x0:x1])

    return cut


def covered(points: list[int], colour: tuple[int, int, int] | None, grow: float = 1) -> Change:
    """Creased cloth over these mesh points, in `colour` or else in the skin's own."""

    def cover(rgb: Pixels, face: Face) -> Pixels:
        corners = face.mesh[points, :2]
        corners = corners.mean(0) + grow * (corners - corners.mean(0))
        area = np.zeros(rgb.shape[:2], np.uint8)
        cv2.fillConvexPoly(area, cv2.convexHull(corners.astype(np.int32)), 1)
        x, y = face.mesh[CHEEK, :2].astype(int)
        creases = np.random.default_rng(0).normal(1, 0.04, (40, 8)).astype(np.float32)
        creases = cv2.resize(creases, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        cloth = _clipped(creases[..., None] * np.array(colour or rgb[y, x], np.float32))
        return cv2.copyTo(cloth, area, rgb.copy())

    return cover


def beside_a_larger_face(rgb: Pixels, _: Face) -> Pixels:
    height, width = rgb.shape[:2]
    side = 2 * height
    canvas = np.full((side, side + width, 3), 200, np.uint8)
    canvas[:, :side] = cv2.resize(read_image(CLEAN.picture), (side, side))
    canvas[height // 2 :][:height, side:] = rgb
    return canvas


def through_pillow(change: Callable[[Image.Image], Image.Image]) -> Change:
    return lambda rgb, _: np.array(change(Image.fromarray(rgb)).convert("RGB"))


def median(size: float) -> Change:
    return lambda rgb, face: cv2.medianBlur(rgb, round(_scaled(size, face)) | 1)


def smoothed_skin(rgb: Pixels, face: Face) -> Pixels:
    for _ in range(3):
        rgb = cv2.bilateralFilter(rgb, 9, 40, _scaled(6, face))
    return rgb


def sharpened(amount: float) -> Change:
    return lambda rgb, face: cv2.addWeighted(rgb, 1 + amount, blur(2.5)(rgb, face), -amount, 0)


def tinted(*gains: float) -> Change:
    return lambda rgb, _: cv2.transform(rgb, np.diag(gains))


def stretched(across: float, down: float) -> Change:
    return lambda rgb, _: cv2.resize(rgb, None, None, across, down, cv2.INTER_AREA)


def rolled(degrees: float) -> Change:
    return through_pillow(
        lambda p: p.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor="white")
    )


def specks(share: float) -> Change:
    def scatter(rgb: Pixels, _: Face) -> Pixels:
        chance = np.random.default_rng(0).random((*rgb.shape[:2], 1))
        return np.where(chance < share, np.uint8(255) * (chance < share / 2), rgb)

    return scatter


def stripes(period: float, depth: float) -> Change:
    def overlay(rgb: Pixels, face: Face) -> Pixels:
        rows = np.arange(len(rgb), dtype=np.float32)[:, None, None]
        return _clipped(rgb * (1 - depth * np.sin(np.pi * rows / _scaled(period, face)) ** 2))

    return overlay


def half_in_shadow(gain: float) -> Change:
    def shade(rgb: Pixels, face: Face) -> Pixels:
        across = (np.arange(rgb.shape[1], dtype=np.float32) - face.centre[0]) / face.width
        return _clipped(rgb * np.interp(across, (-0.1, 0.1), (gain, 1))[:, None])

    return shade


def watermarked(rgb: Pixels, face: Face) -> Pixels:
    marked, size = rgb.copy(), _scaled(2, face)
    for y in range(0, len(rgb), round(40 * size)):
        cv2.putText(marked, "SPECIMEN " * 4, (0, y), cv2.FONT_HERSHEY_SIMPLEX, size, (255,) * 3, 5)
    return cv2.addWeighted(rgb, 0.5, marked, 0.5, 0)


def only_the_face(surround: Change) -> Change:
    """`surround` changes everything outside the face's outline."""

    def compose(rgb: Pixels, face: Face) -> Pixels:
        area = np.zeros(rgb.shape[:2], np.uint8)
        cv2.fillPoly(area, [face.mesh[FACE_OUTLINE, :2].astype(np.int32)], 1)
        return cv2.copyTo(rgb, area, surround(rgb, face))

    return compose


def in_turn(first: Change, second: Change) -> Change:
    return lambda rgb, face: second(first(rgb, face), face)


EYES, ONE_EYE, MOUTH = [70, 300, 346, 117], [70, 107, 114, 117], [57, 164, 287, 18]
COMMON_SPOILINGS: dict[str, Change] = {
    "brightness x0.1": brightness(0.1),
    "brightness x2": brightness(2),
    "blur, sigma 6": blur(6),
    "blur, sigma 8": blur(8),
    "pixelation, 8 px": enlarged(8, cv2.INTER_NEAREST),
    "two-tone": two_tone,
    "beside a larger face": beside_a_larger_face,
}
SPOILINGS: dict[str, Change] = COMMON_SPOILINGS | {
    "pixelation, 3 px": enlarged(3, cv2.INTER_NEAREST),
    "pixelation, 5 px": enlarged(5, cv2.INTER_NEAREST),
    "pixelation, 14 px": enlarged(14, cv2.INTER_NEAREST),
    "brightness x0.2": brightness(0.2),
    "brightness x1.5": brightness(1.5),
    "contrast x0.15": tones(lambda level: 128 + 0.15 * (level - 128)),
    "contrast x3": tones(lambda level: 128 + 3 * (level - 128)),
    "posterised, 4 levels": posterised(4),
    "posterised, 8 levels": posterised(8),
    "inverted": tones(lambda level: 255 - level),
    "inverted grey": in_turn(grey, tones(lambda level: 255 - level)),
    "red and blue swapped": lambda rgb, _: np.ascontiguousarray(rgb[..., ::-1]),
    "blur, sigma 3": blur(3),
    "blur, then noise": in_turn(blur(6), noise(8)),
    "motion blur, 25 px across": motion_blur(25, 0),
    "motion blur, 25 px slanted": motion_blur(25, 60),
    "thumbnail enlarged 6x": enlarged(6, cv2.INTER_CUBIC),
    "noise, sigma 20": noise(20),
    "noise, sigma 40": noise(40),
    "JPEG quality 5": jpeg(5),
    "JPEG quality 10": jpeg(10),
    "cartoon": cartoon,
    "sketch": sketch,
    "cropped to the face": cropped(0, 0, 0, 0),
    "cropped to a margin of 0.15": cropped(0.15, 0.15, 0.15, 0.15),
    "cropped at one cheek": cropped(-0.15, 1, 1, 1),
    "blue mask": covered(MASK_OUTLINE, (150, 190, 225)),
    "black mask": covered(MASK_OUTLINE, (25, 25, 28)),
    "skin-coloured mask": covered(MASK_OUTLINE, None),
    "bar over the eyes": covered(EYES, (20, 20, 20), 1.1),
    "patch on one eye": covered(ONE_EYE, (235, 235, 230)),
    "sticker on the mouth": covered(MOUTH, (240, 200, 40), 1.4),
    "sticker on the nose": covered([6, 205, 164, 425], (60, 160, 70), 1.1),
    "brightness x0.3": brightness(0.3),
    "brightness x1.3": brightness(1.3),
    "washed out": tones(lambda level: 165 + 0.33 * level),
    "gamma 0.3": tones(lambda level: 255 * (level / 255) ** 0.3),
    "gamma 3": tones(lambda level: 255 * (level / 255) ** 3),
    "equalised": through_pillow(ImageOps.equalize),
    "solarised": through_pillow(ImageOps.solarize),
    "dithered": through_pillow(lambda picture: picture.convert("1")),
    "16 colours": through_pillow(lambda picture: picture.quantize(16)),
    "red light": tinted(1, 0.25, 0.2),
    "blue cast": tinted(0.5, 0.75, 1.2),
    "half in shadow, x0.2": half_in_shadow(0.2),
    "half in shadow, x0.05": half_in_shadow(0.05),
    "blur, sigma 4": blur(4),
    "blur, then sharpened": in_turn(blur(4), sharpened(3)),
    "thumbnail enlarged 4x": enlarged(4, cv2.INTER_CUBIC),
    "median, 9 px": median(9),
    "median, 17 px": median(17),
    "smoothed skin": smoothed_skin,
    "oversharpened": sharpened(4),
    "specks, 5%": specks(0.05),
    "stripes": stripes(9, 0.5),
    "watermark": watermarked,
    "JPEG quality 20": jpeg(20),
    "squeezed to 0.6": stretched(0.6, 1),
    "flattened to 0.6": stretched(1, 0.6),
    "halved": stretched(0.5, 0.5),
    "rolled 35 degrees": rolled(35),
    "surround blanked": only_the_face(tones(lambda level: 255 + 0 * level)),
    "surround blurred": only_the_face(blur(10)),
}
HARMLESS: dict[str, Change] = {
    "unchanged": lambda rgb, _: rgb,
    "grey": grey,
    "brightness x0.5": brightness(0.5),
    "chip": chip,
    "head covering": only_the_face(covered(FACE_OUTLINE, (40, 45, 70), 1.7)),
    "noise, sigma 6": noise(6),
    "blur, sigma 1.5": blur(1.5),
}
