"""What a stereo camera like the RealSense D435 makes of a perfect picture and depth."""

import cv2
import numpy as np
from numpy.typing import NDArray

from faceproof.synth.tshirt_sets.scene3d.geometry import blur, resized, smooth_noise
from faceproof.types import Floats, Pixels

# The stereo pair's baseline times its focal length: disparity in pixels is this over depth.
BASELINE_TIMES_FOCAL = 50 * 640
DISPARITY_STEPS = 32
# Intel calls 0.08 typical. A projector's speckle and a plain surface make it worse.
DISPARITY_ERROR_PX = (0.05, 0.14)
# What a factory calibration leaves between the depth and the colour picture.
MISALIGNMENT_DEVIATION_PX = 1.0
# Stereo matching sees less detail than the colour camera.
SHRINK = 2
SHADOW_CELLS_PER_DISPARITY = 920 / 640 / SHRINK


def sense_colour(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    gains = rng.uniform(0.9, 1.06) * (1 + rng.normal(0, 0.012) * np.array([1, 0, -1]))
    balanced = cv2.transform(blur(rgb, rng.uniform(0.4, 0.7)), np.diag(gains))
    grain = rng.integers(0, rng.integers(4, 9), rgb.shape[:2], np.uint8)
    return cv2.add(balanced, cv2.merge([grain] * 3))


def sense_depth(depth: Floats, rgb: Pixels, rng: np.random.Generator) -> NDArray[np.uint16]:
    """Millimetres, with 0 for a hole. The error grows with the square of the distance."""
    shift = np.column_stack([np.eye(2), rng.normal(0, MISALIGNMENT_DEVIATION_PX, 2)])
    flags, border = cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
    seen = cv2.warpAffine(depth, shift, depth.shape[::-1], flags=flags, borderMode=border)
    true = BASELINE_TIMES_FOCAL / seen[::SHRINK, ::SHRINK]
    shape = true.shape
    # A window that holds a near thing and a far one matches the near one, which so grows a rim.
    nearest = cv2.dilate(true, np.ones((3, 3)))
    true = np.where(nearest - true > 1, nearest, true)
    # A matching window rounds off relief, but does not blend a near thing with a far one.
    matched = cv2.bilateralFilter(true, 7, 1.0, 2.0)
    # A flat wall comes out wavy: most of the error is in blotches, which no smoothing removes.
    ripple = 0.6 * smooth_noise(rng, shape, 4, 4) + 1.0 * smooth_noise(rng, shape, 16, 12)
    matched += rng.uniform(*DISPARITY_ERROR_PX) * ripple
    millimetres = BASELINE_TIMES_FOCAL * DISPARITY_STEPS / np.rint(matched * DISPARITY_STEPS)

    # The second imager cannot see a strip to the left of each near thing.
    seen_at = np.arange(shape[1], dtype=np.float32) - true * SHADOW_CELLS_PER_DISPARITY
    hidden = seen_at > np.minimum.accumulate(seen_at[:, ::-1], axis=1)[:, ::-1] + 0.7
    edges = cv2.morphologyEx(true, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 1
    dark = cv2.cvtColor(resized(rgb, shape), cv2.COLOR_RGB2GRAY) < 35
    chance = smooth_noise(rng, shape, 3, 3)
    holes = hidden | (edges & (chance > 0.2)) | (dark & (chance > 1.2)) | (chance > 3.1)
    sensed = np.rint(millimetres * ~holes).astype(np.uint16)
    return cv2.resize(sensed, depth.shape[::-1], interpolation=cv2.INTER_NEAREST)
