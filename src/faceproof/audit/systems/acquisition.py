"""Each picture of an audit is read once and gives one template for each matcher."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from faceproof.arguments import File, OneOrMany, as_list
from faceproof.audit.systems.outcome import distinct_names, nothing_measured
from faceproof.audit.systems.roles import (
    Role,
    add_roles_by_place,
    given_boxes,
    is_on_torso,
    roles_from_boxes,
)
from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.decision.profile import Profile
from faceproof.errors import InputError
from faceproof.faces.crop import Region, crop
from faceproof.faces.matching.align import arcface_region
from faceproof.faces.matching.base import (
    EmbeddingCheck,
    ListedPicture,
    Matcher,
    MeshMatcher,
    SampleError,
)
from faceproof.faces.matching.registry import load_matcher, mesh_matcher
from faceproof.faces.matching.stored import EMBEDDINGS_OUTPUT, write_embeddings
from faceproof.faces.scene import Scene, find_scene
from faceproof.jobs import WORKER_DIED, ordered_map
from faceproof.media.captures import read_capture
from faceproof.pipeline.check import Checker
from faceproof.pipeline.examining import describe, scene_of_sample
from faceproof.types import Box, Face, Family, Floats, Kind, Verdict

MATCHER_DESCRIPTIONS = {
    "dlib": "dlib's ResNet; the similarity is one minus the distance",
    "arcface": "ArcFace",
    "python": "the plug-in",
    "command": "a command",
    "scores": "scores from",
    "embeddings": "embeddings from",
}
NO_FACE = "no face found"
NO_PRINT = "the printed face was not found; if it is not on the chest, give a print_box"
# A lone face this share of the picture's height is a close-up of the print, with no body to go by.
CLOSE_UP_HEIGHT_SHARE = 0.35
THUMBNAIL_SIZE = 40
INNER_FACE_CENTRE = (0.5, 0.62)
SAME_PHOTO_CORRELATION = 0.99


@dataclass(frozen=True)
class PictureRequest:
    """With `printed` the printed face is wanted, not the largest; with `checked`, a verdict too."""

    sample: Sample
    printed: bool = False
    checked: bool = False


@dataclass(frozen=True)
class Acquisition:
    """What our own stages made of a picture. `failure` is why there is no face to embed."""

    failure: str | None = None
    print_box: Box | None = None
    verdict: Verdict | None = None
    thumbnail: Floats | None = None
    embeddings: dict[str, Floats | str] = field(default_factory=dict)

    def is_copy_of(self, other: "Acquisition") -> bool:
        """Whether both are one photo, perhaps cut, resized or saved again."""
        if self.thumbnail is None or other.thumbnail is None:
            return False
        return bool(self.thumbnail @ other.thumbnail >= SAME_PHOTO_CORRELATION)


@dataclass(frozen=True)
class AuditedMatcher:
    """A matcher and its templates, by request. `failures` also collects failed comparisons."""

    name: str
    spec: str
    matcher: Matcher
    templates: dict[int, Any]
    failures: Counter[str]

    def compare(self, references: Sequence[int], probe: int) -> Floats:
        """The similarities of one request to others; NaN where either failed."""
        similarity = np.full(len(references), np.nan)
        usable = [n for n, reference in enumerate(references) if reference in self.templates]
        if usable and probe in self.templates:
            templates = [self.templates[references[n]] for n in usable]
            wanted = np.ones((len(usable), 1), bool)
            result = self.matcher.compare(templates, [self.templates[probe]], wanted)
            similarity[usable] = result.similarity[:, 0]
            self.failures.update(result.failures)
        return similarity


class PictureRequests:
    """The pictures of an audit, numbered. One that is asked for twice keeps its first number."""

    def __init__(self) -> None:
        self.all: list[PictureRequest] = []
        self.subjects: dict[int, str] = {}  # of the bona fide pictures
        self._numbers: dict[tuple[Path, bool], int] = {}

    def add(self, request: PictureRequest) -> int:
        given_boxes(request.sample)  # A bad box stops the audit now, not in a worker.
        key = request.sample.path.resolve(), request.printed
        if key not in self._numbers:
            self._numbers[key] = len(self.all)
            self.all.append(request)
        return self._numbers[key]

    def add_bonafide(self, samples: Iterable[Sample], *, checked: bool = False) -> None:
        for sample in samples:
            if sample.is_attack:
                continue
            if not (subject := sample.get("subject")):
                raise InputError(f"{sample.path}: a bona fide row needs a `subject`")
            number = self.add(PictureRequest(sample, checked=checked))
            if self.subjects.setdefault(number, subject) != subject:
                raise InputError(f"{sample.path} is listed under two subjects")

    def add_references(self, manifests: OneOrMany[File]) -> None:
        for manifest in as_list(manifests):
            self.add_bonafide(read_manifest(manifest))

    def describe_bonafide(self) -> str:
        people = len(set(self.subjects.values()))
        return f"{len(self.subjects):,} bona fide pictures of {people:,} people."

    def by_subject(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, subject in self.subjects.items():
            numbers.setdefault(subject, []).append(number)
        return numbers


@contextmanager
def acquire(
    requests: Sequence[PictureRequest],
    specs: OneOrMany[str],
    *,
    timeout: float,
    always_seen: Collection[int] = (),
    profile: Profile | None = None,
    save_embeddings: File | None = None,
    workers: int | None = None,
) -> Iterator[tuple[list[AuditedMatcher], list[Acquisition]]]:
    """The matchers, which stay open inside the block, and an acquisition for each request.

    Where all results are given in files, only checked pictures and `always_seen` are opened.
    """
    if not timeout > 0:
        raise InputError(f"the timeout must be over 0 seconds, got {timeout}")
    with ExitStack() as stack:
        matchers = {
            spec: stack.enter_context(closing(load_matcher(spec, timeout)))
            for spec in dict.fromkeys(as_list(specs))
        }
        if not matchers:
            raise InputError("name at least one matcher")
        names = distinct_names([matcher.name for matcher in matchers.values()])
        saved = {
            name: EMBEDDINGS_OUTPUT.require(Path(save_embeddings, f"{name}.npz"))
            for name, matcher in zip(names, matchers.values(), strict=True)
            if save_embeddings and matcher.metric
        }
        ours = [spec for spec, matcher in matchers.items() if isinstance(matcher, MeshMatcher)]
        reading = any(matcher.reads_pictures for matcher in matchers.values())
        needed = {n: r for n, r in enumerate(requests) if reading or r.checked or n in always_seen}
        seen = ordered_map(
            partial(_acquire_picture, ours, profile),
            needed.values(),
            total=len(needed),
            description="find faces",
            workers=workers,
            on_crash=partial(_not_acquired, WORKER_DIED),
        )
        found = dict(zip(needed, seen, strict=True))
        acquisitions = [found.get(number, Acquisition()) for number in range(len(requests))]
        pictures = _pictures(requests, acquisitions)
        systems = []
        for name, (spec, matcher) in zip(names, matchers.items(), strict=True):
            system = AuditedMatcher(name, spec, matcher, {}, Counter())
            make = partial(_template, spec, matcher)
            items = zip(requests, acquisitions, pictures, strict=True)
            made = ordered_map(make, items, total=len(requests), description=name, workers=1)
            for number, template in enumerate(made):
                if isinstance(template, SampleError):
                    system.failures[str(template)] += 1
                else:
                    system.templates[number] = template
            if not system.templates:
                raise nothing_measured(f"{name} acquired no picture", system.failures)
            if name in saved and matcher.metric:
                embeddings = {pictures[n]: vector for n, vector in system.templates.items()}
                write_embeddings(saved[name], embeddings, matcher.metric)
            systems.append(system)
        yield systems, acquisitions


def describe_matchers(systems: Sequence[AuditedMatcher]) -> str:
    """For a report, which leaves out a command's arguments: they may hold a licence key."""
    descriptions = []
    for system in systems:
        kind, _, source = system.spec.partition(":")
        origin = f" {source}" if source and kind != "command" else ""
        descriptions.append(f"{system.name} ({MATCHER_DESCRIPTIONS.get(kind, kind)}{origin})")
    return "; ".join(descriptions)


def _pictures(
    requests: Sequence[PictureRequest], acquisitions: Sequence[Acquisition]
) -> list[ListedPicture]:
    # Two manifests may use one name for two files; such a name identifies neither.
    uses = Counter(request.sample.get("path") for request in requests)
    return [
        ListedPicture(
            sample.path.resolve(), name if uses[name := sample.get("path")] == 1 else "", box
        )
        for sample, box in zip(
            (r.sample for r in requests), (s.print_box for s in acquisitions), strict=True
        )
    ]


def _template(
    spec: str, matcher: Matcher, item: tuple[PictureRequest, Acquisition, ListedPicture]
) -> Any:
    """The template, or the error that takes its place."""
    request, acquisition, picture = item
    if isinstance(matcher, MeshMatcher):
        embedding = acquisition.failure or acquisition.embeddings[spec]
        return SampleError(embedding) if isinstance(embedding, str) else embedding
    if matcher.reads_pictures and request.printed and picture.box is None:
        return SampleError(acquisition.failure)
    try:
        return matcher.template(picture)
    except (SampleError, InputError) as error:
        return SampleError(str(error))


def _not_acquired(cause: str, request: PictureRequest) -> Acquisition:
    return Acquisition(cause, verdict=Verdict.ERROR if request.checked else None)


def _acquire_picture(
    specs: Sequence[str], profile: Profile | None, request: PictureRequest
) -> Acquisition:
    sample, scene = request.sample, None
    verdict = Verdict.ERROR if request.checked else None
    if request.checked:
        # Unreadable depth fails the check, but the matcher would still see the picture.
        with suppress(InputError):
            scene = scene_of_sample(sample)
            verdict = _presentation_verdict(scene, profile)
    try:
        scene = scene or find_scene(read_capture(sample.path))
    except InputError as error:
        return _not_acquired(str(error), request)
    given = given_boxes(sample)
    face = _wanted_face(scene, given, Role.PRINT if request.printed else Role.REAL)
    box = given.get(Role.PRINT) or (scene.input_box(face) if face else None)
    acquisition = Acquisition(print_box=box if request.printed else None, verdict=verdict)
    if face is None:
        return replace(acquisition, failure=NO_PRINT if request.printed and not box else NO_FACE)
    embeddings = {spec: _embed(spec, scene, face) for spec in specs}
    return replace(acquisition, thumbnail=_thumbnail(scene, face), embeddings=embeddings)


def _presentation_verdict(scene: Scene, profile: Profile | None) -> Verdict:
    kind = Kind.DOCUMENT if scene.capture.depth is None else Kind.LIVE
    return Checker.load((), profile, Kind.LIVE).assess(scene, kind, [Family.PRESENTATION]).verdict


def _wanted_face(scene: Scene, given: dict[Role, Box], role: Role) -> Face | None:
    faces, size = scene.faces, scene.capture.size
    roles = roles_from_boxes([scene.input_box(face) for face in faces], given)
    if faces and role not in given:
        if role is Role.REAL or (
            len(faces) == 1 and faces[0].height > CLOSE_UP_HEIGHT_SHARE * size[1]
        ):
            return faces[0]
        on_torso = partial(is_on_torso, scene.capture.rgb)
        roles = add_roles_by_place(roles, given, [face.box for face in faces], on_torso)
    return faces[roles[role]] if role in roles else None


def _embed(spec: str, scene: Scene, face: Face) -> Floats | str:
    try:
        return EmbeddingCheck()(mesh_matcher(spec).embed(scene.capture.rgb, face))
    except Exception as error:
        return describe(error)


def _thumbnail(scene: Scene, face: Face) -> Floats:
    """The inner face's detail, of unit length, so that a product of two is their correlation."""
    region = arcface_region(face)
    x, y = region.to_picture(np.array(INNER_FACE_CENTRE))
    inner = crop(scene.capture.rgb, Region(x, y, region.side / 2, region.angle), THUMBNAIL_SIZE)
    grey = cv2.cvtColor(inner, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = (cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 4)).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1)
