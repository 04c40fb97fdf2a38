"""Photos and screens that an attacker holds up."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.scene3d.geometry import (
    Extent,
    HeightField,
    blur,
    mix,
    ramp,
    smooth_noise,
)
from faceproof.synth.tshirt_sets.scene3d.shirt import inked, place_on
from faceproof.types import Floats

FLAT_PHOTO, BENT_PHOTO, SCREEN = "photo_flat", "photo_bent", "screen"
PAPER, BEZEL = (236, 235, 230), (22, 22, 25)
COLOUR_STEP = 0.8


@dataclass(frozen=True, eq=False)
class Prop:
    """`mesh` is where the pictured face's mesh lies on the relief."""

    relief: HeightField
    mesh: Floats


def build_prop(species: str, portrait: Portrait, rng: np.random.Generator) -> Prop:
    half_width = rng.uniform(78, 120)
    half_height = half_width * portrait.rgba.shape[0] / portrait.rgba.shape[1]
    panel = Extent(-half_width, -half_height, half_width, half_height)
    margin = rng.uniform(8, 15) if species == SCREEN else rng.choice([0, rng.uniform(4, 14)])
    # A bent photo is part of a cylinder, so it spans less than its own width.
    radius = rng.uniform(1.0, 2.2) * (half_width + margin) if species == BENT_PHOTO else 1e4
    span = float(radius * np.sin((half_width + margin) / radius))
    extent = Extent(-span, -half_height - margin, span, half_height + margin)
    x, y = extent.grid(COLOUR_STEP)
    along = (radius * np.arcsin(x / radius)).astype(np.float32)
    z = (radius - np.sqrt(radius**2 - x**2)).astype(np.float32)

    rgba = blur(portrait.rgba, 0.35 * COLOUR_STEP * portrait.rgba.shape[1] / (2 * half_width))
    seen = panel.sample(rgba, along, y)
    picture = mix(np.full((*x.shape, 3), 255, np.float32), seen[..., :3], seen[..., 3] / 255)
    outside = ramp(np.maximum(np.abs(along) - half_width, np.abs(y) - half_height), -0.5, 0.5)
    glare = ramp(smooth_noise(rng, x.shape, 220, 260), 0, 2.5)
    if species == SCREEN:
        tilt, period = rng.uniform(-0.6, 0.6), rng.uniform(0.7, 1.6)
        moire = 1 + rng.uniform(0.005, 0.03) * np.sin((x + tilt * y + 0.002 * y**2) / period)
        glow = picture * moire[..., None] * (0.95, 1, 1.08) * rng.uniform(0.85, 1.15)
        colour = mix(glow.astype(np.float32), BEZEL, outside)
    else:
        z += 0.8 * smooth_noise(rng, x.shape, 120, 120)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        faded = mix(picture, grey[..., None], np.full_like(x, rng.uniform(0, 0.25)))
        colour = mix(inked(faded), PAPER, outside)
    colour = mix(colour, 255, glare * rng.uniform(0.05, 0.3))
    corner = 10 if species == SCREEN else 1
    beyond = np.maximum(np.abs([x, y]) - [[[span - corner]], [[extent.bottom - corner]]], 0)
    opacity = np.clip(corner + 0.5 - np.hypot(*beyond), 0, 1).astype(np.float32)
    relief = HeightField(extent, z, colour, opacity, relit=float(species != SCREEN))
    places = place_on(panel, portrait)
    places[:, 0] = radius * np.sin(places[:, 0] / radius)
    return Prop(relief, relief.lift(places))
