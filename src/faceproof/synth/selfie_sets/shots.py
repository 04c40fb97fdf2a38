"""One selfie: who is where, on what, and among which things."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.synth.morph_sets.varied.effects import log_uniform
from faceproof.synth.selfie_sets import instruments, painting, people, rooms
from faceproof.synth.selfie_sets.camera import photographed
from faceproof.synth.selfie_sets.instruments import Instrument
from faceproof.synth.selfie_sets.painting import UNIT_SQUARE, FaceSpot, Size, paint
from faceproof.synth.selfie_sets.people import Hand, Sitter
from faceproof.types import Box, Floats, Pixels

# Each species' share of the attacks. `full-screen` fills the frame, so that no edge shows.
SPECIES = {
    "phone": 0.3,
    "tablet": 0.12,
    "monitor": 0.06,
    "full-screen": 0.07,
    "paper": 0.2,
    "cut-out": 0.05,
    "tshirt": 0.2,
}
# Height over width: webcams, and phones held upright.
FRAME_SHAPES = (3 / 4, 3 / 4, 3 / 4, 9 / 16, 4 / 3, 4 / 3, 16 / 9)
# An instrument is drawn with a face of at most this height, and then enlarged.
DRAWN_FACE_PX = 160


@dataclass(frozen=True)
class Cast:
    """Portraits with their notes from the bank, the chance of each, and photos of rooms."""

    portraits: tuple[tuple[Path, Path], ...]
    subjects: tuple[str, ...]
    chances: tuple[float, ...]
    rooms: tuple[Path, ...] = ()


@dataclass(frozen=True, eq=False)
class Selfie:
    """`box` holds the face that the label is about, and `portrait` is its place in the cast."""

    rgb: Pixels
    box: Box
    species: str  # empty for a live face
    portrait: int
    instrument: Pixels  # 255 where a screen or print is


def draw_selfie(
    rng: Generator, cast: Cast, side_px: int, *, attack: bool, decoys: bool = False
) -> Selfie:
    """A frame of `side_px` at its longest. Its shape and the face's place ignore `attack`.

    With `decoys`, a live person may have a picture of another face with them.
    """
    portrait = int(rng.choice(len(cast.portraits), p=cast.chances))
    sitter = people.load_sitter(*cast.portraits[portrait])
    shape = rng.choice(FRAME_SHAPES)
    size = (round(side_px / max(shape, 1)), round(side_px * min(shape, 1)))
    spot = _face_spot(rng, sitter, size)
    stage, species = Staging(rng, cast, size, np.zeros(size[::-1], np.uint8)), ""
    if attack:
        species = str(rng.choice(list(SPECIES), p=list(SPECIES.values())))
        rgb = stage.attack(species, sitter, spot)
    else:
        rgb = stage.live(sitter, spot, decoy=decoys and rng.random() < 0.1)
    corners = painting.projected(
        sitter.box, sitter.spot.onto(FaceSpot(spot.x, spot.y, spot.height))
    )
    (left, top), (right, bottom) = corners[0], corners[2]
    rgb, instrument = photographed(rng, rgb, spot), stage.instrument
    if rng.random() < 0.5:
        rgb, instrument = cv2.flip(rgb, 1), cv2.flip(instrument, 1)
        left, right = size[0] - right, size[0] - left
    return Selfie(rgb, (left, top, right, bottom), species, portrait, instrument)


def _face_spot(rng: Generator, sitter: Sitter, size: Size) -> FaceSpot:
    roll = rng.normal(0, rng.choice([0.05, 0.15]))
    if rng.random() < 0.3:
        # Framed as in the portrait, so that its own background can stay.
        full = np.array(painting.size_of(sitter.rgb))
        scale = (size / full).max() * rng.uniform(0.85, 1.1)
        x, y = scale * np.array([sitter.spot.x, sitter.spot.y]) + (size - scale * full) * (0.5, 0.4)
        if scale * sitter.spot.height < 0.75 * min(size):
            return FaceSpot(x, y, scale * sitter.spot.height, roll / 2)
    height = min(size) * np.clip(rng.lognormal(math.log(0.32), 0.42), 0.12, 0.75)
    wanted = rng.normal(0.5, (0.13, 0.14)) * size
    x, y = np.clip(wanted, 0.5 * height, np.subtract(size, 0.5 * height))
    return FaceSpot(x, y, height, roll)


@dataclass(frozen=True)
class Staging:
    rng: Generator
    cast: Cast
    size: Size
    instrument: Pixels

    def live(self, sitter: Sitter, spot: FaceSpot, *, decoy: bool) -> Pixels:
        rng, canvas = self.rng, self._sitting(sitter, self.size, spot)
        side = rng.choice([-1, 1])
        if decoy:
            aside = (side * rng.uniform(1.3, 2.2), rng.uniform(0, 1.2))
            across, down = aside if rng.random() < 0.6 else (0, rng.uniform(1.7, 2.3))
            other = spot.moved(across, down, rng.uniform(0.3, 0.6))
            self._hold(canvas, str(rng.choice(["phone", "paper"])), self._anyone(), other)
        if rng.random() < 0.15:
            for towards in (side, -side)[: rng.integers(1, 3)]:
                place = (-towards * rng.uniform(0.3, 1), rng.uniform(-0.5, 0.9))
                at = painting.projected([place], spot.matrix)[0]
                heading = -math.pi / 2 + towards * rng.uniform(0.2, 1.5)
                hand = Hand.reaching(rng, sitter.skin, at, heading, spot.height / 8)
                for layer in (hand.back, hand.front):
                    painting.paste(canvas, layer, hand.matrix)
        # Rooms and lenses also tint and wash out, so tone alone must not tell the classes apart.
        look = rng.choice(3, p=(0.6, 0.2, 0.2))
        return (instruments.backlit, instruments.faded)[look - 1](rng, canvas) if look else canvas

    def attack(self, species: str, sitter: Sitter, spot: FaceSpot) -> Pixels:
        rng = self.rng
        if species == "full-screen":
            self.instrument[:] = 255
            shown = instruments.glowing(rng, self._sitting(sitter, self.size, spot))
            return instruments.with_glare(rng, shown)
        if species == "tshirt":
            return self._on_shirt(sitter, spot)
        canvas = self._behind_instrument(spot)
        if species == "cut-out" or rng.random() < 0.55:
            # The holder hides behind the picture, looks past it, or stands with it at the chest.
            places = [(0, 0), (rng.choice([-1, 1]) * rng.uniform(1, 2.2), -0.3), (0, -2.6)]
            across, down = rng.normal(places[rng.integers(3)], 0.25)
            scale = rng.uniform(1.1, 2) if down < -1.5 else rng.uniform(0.6, 1.2)
            people.draw_person(rng, canvas, self._half_length(), spot.moved(across, down, scale))
        canvas = painting.blurred(canvas, rng.uniform(-1, 1.5))
        self._hold(canvas, species, sitter, spot)
        return canvas

    def _anyone(self) -> Sitter:
        chosen = self.rng.choice(len(self.cast.portraits), p=self.cast.chances)
        return people.load_sitter(*self.cast.portraits[chosen])

    def _half_length(self) -> Sitter:
        """Of a few people, the one whose portrait shows most of the body."""
        few = [self._anyone() for _ in range(self.rng.integers(1, 12))]
        return max(few, key=lambda one: one.length)

    def _behind_instrument(self, spot: FaceSpot) -> Pixels:
        """Some are photos, like live people's own surroundings, or realism would mean live."""
        if self.rng.random() < 0.25:
            return rooms.part_of(self.rng, self._half_length().rgb, self.size)
        return self._room(self.size, spot)

    def _room(self, size: Size, spot: FaceSpot) -> Pixels:
        canvas = rooms.room(self.rng, size, self.cast.rooms)
        if self.rng.random() < 0.3:
            rooms.frame_the_head(self.rng, canvas, spot, self.cast.rooms)
        return canvas

    def _sitting(self, sitter: Sitter, size: Size, spot: FaceSpot) -> Pixels:
        """A person somewhere: the live scene, and also the photo that an instrument shows."""
        rng = self.rng
        own = people.own_surroundings(rng, sitter, spot, size) if rng.random() < 0.7 else None
        if own is not None:
            return own
        if rng.random() < 0.2:
            canvas = painting.shaded(rng, painting.filled(size, paint(rng, 120, 255)), 0.05)
        else:
            canvas = self._room(size, spot)
        for _ in range(rng.choice([0, 0, 0, 0, 1, 2])):
            place = rng.choice([-1, 1]) * rng.uniform(0.6, 2), rng.uniform(-1.4, 0.4)
            people.draw_person(rng, canvas, self._anyone(), spot.moved(*place, rng.uniform(0.3, 1)))
        body = self._half_length() if rng.random() < 0.7 else None
        people.draw_person(rng, canvas, sitter, spot, body)
        return canvas

    def _made(self, species: str, sitter: Sitter, spot: FaceSpot) -> Instrument:
        rng, face_px = self.rng, min(spot.height, DRAWN_FACE_PX)

        def photograph(size: Size, place: FaceSpot) -> Pixels:
            return self._sitting(sitter, size, place)

        if species in instruments.SCREENS:
            # One held close still tends to show a sliver of its bezel.
            widest = self.size[0] / spot.height * rng.uniform(0.75, 1.15)
            return instruments.screen(rng, species, photograph, face_px, widest)
        if species == "paper":
            return instruments.paper(rng, photograph, face_px)
        rgb = people.relit(rng, sitter.rgb)
        return instruments.cut_out(rng, rgb, sitter.mask, sitter.spot, rough=species == "cut-out")

    def _hold(self, canvas: Pixels, species: str, sitter: Sitter, spot: FaceSpot) -> None:
        rng, held = self.rng, self._made(species, sitter, spot)
        size = np.array(painting.size_of(held.rgba))
        slant = np.eye(3)
        slant[2, :2] = rng.normal(0, 0.12, 2) * held.spot.height / size.max()
        matrix = spot.matrix @ slant @ np.linalg.inv(held.spot.matrix)
        hands = []
        if species != "monitor" and rng.random() < 0.75:
            hands = self._grip(held, matrix, species, spot.height)
        for hand in hands:
            painting.paste(canvas, hand.back, hand.matrix)
        self._show(canvas, held, matrix)
        for hand in hands:
            painting.paste(canvas, hand.front, hand.matrix)

    def _show(self, canvas: Pixels, shown: Instrument, matrix: Floats) -> None:
        painting.paste(canvas, shown.rgba, matrix, self.rng.uniform(0, 0.7))
        alpha = cv2.extractChannel(shown.rgba, 3)
        cv2.warpPerspective(alpha, matrix, self.size, self.instrument, cv2.INTER_NEAREST)

    def _grip(self, held: Instrument, matrix: Floats, species: str, face_px: float) -> list[Hand]:
        """One or two hands, at the instrument's sides or under it."""
        rng, skin = self.rng, self._anyone().skin
        left, top, width, height = cv2.boundingRect(cv2.extractChannel(held.rgba, 3))
        corners = painting.projected((left, top) + UNIT_SQUARE * (width, height), matrix)
        finger_px = float(np.ptp(corners, axis=0).min()) * log_uniform(rng, 0.09, 0.26)
        finger_px = min(finger_px * (1.2 if species == "phone" else 0.8), 0.45 * face_px)
        hands = []
        for edge in rng.choice(3, rng.integers(1, 3), replace=False, p=(0.42, 0.42, 0.16)):
            along = rng.uniform(0.3, 0.9)
            x, y, heading = [(0, along, -0.3), (1, along, math.pi + 0.3), (along, 1, -1.5)][edge]
            at = painting.projected([(left + x * width, top + y * height)], matrix)[0]
            hands.append(Hand.reaching(rng, skin, at, rng.normal(heading, 0.25), finger_px))
        return hands

    def _on_shirt(self, sitter: Sitter, spot: FaceSpot) -> Pixels:
        rng = self.rng
        if rng.random() < 0.12:
            canvas = people.cloth(rng, self.size, paint(rng))
        else:
            canvas, scale = self._behind_instrument(spot), rng.uniform(0.8, 2)
            rise = rng.uniform(0.6, 1) + scale * rng.uniform(0.6, 1.1)
            wearer = spot.moved(rng.normal(0, 0.15), -rise, scale)
            person = self._half_length()
            own = people.own_surroundings(rng, person, wearer, self.size)
            if own is None:
                people.draw_person(rng, canvas, person, wearer)
            else:
                canvas = own
        flat = self._made(str(rng.choice(["paper", "outline"])), sitter, spot)
        folds = (int(rng.integers(3, 9)), int(rng.integers(3, 7)))
        draped = instruments.bent(rng, flat, rng.uniform(0, 0.025), folds)
        self._show(canvas, draped, draped.spot.onto(spot))
        return painting.shaded(rng, canvas, rng.uniform(0, 0.12), (2 * folds[0], folds[1]))
