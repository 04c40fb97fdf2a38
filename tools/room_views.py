"""Photos of places for `--rooms`, cut from panoramas: python tools/room_views.py OUT FILE.exr...

Needs the OpenEXR package. docs/selfies.md names the panoramas that the default model learnt from.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import OpenEXR

from faceproof.media.images import write_image
from faceproof.types import Floats, Pixels

VIEWS, SIDE_PX = 16, 400


def view(rng: np.random.Generator, panorama: Floats) -> Pixels:
    """What an ordinary camera would see, turned at random and about level or looking up."""
    ramp = np.linspace(-1, 1, SIDE_PX) * np.tan(np.radians(rng.uniform(40, 58)))
    rays = np.dstack([*np.meshgrid(ramp, ramp), np.ones((SIDE_PX, SIDE_PX))])
    x, y, z = np.moveaxis(rays @ cv2.Rodrigues(np.array([rng.normal(0.1, 0.2), 0, 0]))[0].T, 2, 0)
    across = (np.arctan2(x, z) / (2 * np.pi) + rng.random()) % 1 * panorama.shape[1]
    down = (np.arctan2(y, np.hypot(x, z)) / np.pi + 0.5) * panorama.shape[0]
    places = np.dstack([across, down]).astype(np.float32)
    light = cv2.remap(panorama, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    exposed = light * rng.uniform(0.12, 0.35) / np.median(light)
    return (255 * exposed.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("panoramas", type=Path, nargs="+")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    for number, path in enumerate(options.panoramas):
        (layer,) = OpenEXR.File(str(path)).channels().values()
        panorama = layer.pixels[..., :3].astype(np.float32).clip(0, 50)
        for turn in range(VIEWS):
            write_image(
                options.output / f"{number:02}-{turn:02}.jpg", view(rng, panorama), quality=88
            )
