"""`faceproof.check`: one input's verdict."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceproof.arguments import as_list
from faceproof.decision import verdicts
from faceproof.decision.profile import Profile
from faceproof.detectors.base import Detector
from faceproof.detectors.registry import DetectorName, load_detector
from faceproof.errors import InputError, ModelError
from faceproof.faces.scene import Scene
from faceproof.media.depth import DepthNear
from faceproof.media.images import ImageSource, write_image
from faceproof.pipeline.examining import examine, is_clip, scenes_of
from faceproof.types import (
    AssessedFace,
    Assessment,
    Capture,
    Check,
    Code,
    Face,
    Family,
    Finding,
    Intrinsics,
    Kind,
    Mode,
    Overlay,
    Verdict,
)

ProfileSource = Profile | Path | str | None


def check(
    image: ImageSource | Capture,
    *,
    depth: ImageSource | None = None,
    reference: ImageSource | None = None,
    kind: Kind | str | None = None,
    depth_near: DepthNear | None = None,
    intrinsics: Intrinsics | None = None,
    detectors: Sequence[DetectorName] = (),
    profile: ProfileSource = None,
    annotate: Path | str | None = None,
) -> Assessment:
    """Assess one photo, RGB-D capture or clip. What cannot be read gives the verdict `error`.

    Each of `detectors` takes the place of its family's default. `annotate` is a folder for a
    picture of the evidence.
    """
    has_depth = depth is not None or (isinstance(image, Capture) and image.depth is not None)
    resolved = resolve_kind(kind, has_depth=has_depth, has_reference=reference is not None)
    checker = Checker.load(detectors, profile, resolved)
    path = os.fspath(image) if isinstance(image, str | os.PathLike) else None
    scenes = scenes_of(
        image, depth=depth, reference=reference, depth_near=depth_near, intrinsics=intrinsics
    )
    # Only its frames tell whether a recording has depth.
    asked = None if is_clip(image) and kind is None else resolved
    assessment, scene = checker.assess_frames(scenes, asked, "frame" if is_clip(image) else "page")
    assessment = replace(assessment, path=path)
    if annotate is not None and scene is not None:
        from faceproof.pipeline.annotation import annotation_name, draw

        name = annotation_name(scene.capture.rgb if path is None else path)
        write_image(Path(annotate) / name, draw(scene, assessment), quality=90)
    return assessment


def resolve_kind(kind: Kind | str | None, *, has_depth: bool, has_reference: bool) -> Kind:
    if kind is not None and kind not in list(Kind):
        raise InputError(f"kind must be document or live, got {kind!r}")
    kind = Kind(kind or (Kind.LIVE if has_depth else Kind.DOCUMENT))
    if has_reference and kind is Kind.LIVE:
        raise InputError("a reference goes with a document photo, not with a live capture")
    return kind


def unreadable(kind: Kind, reason: str) -> Assessment:
    return Assessment(
        kind,
        Verdict.ERROR,
        reason,
        dict.fromkeys(Family, Check(Verdict.ERROR, reason, code=Code.UNREADABLE)),
        code=Code.UNREADABLE,
    )


def load_detectors(names: Sequence[DetectorName] | DetectorName) -> list[Detector]:
    return [load_detector(os.fspath(name)) for name in detector_names(names)]


def detector_names(names: Sequence[DetectorName] | DetectorName) -> tuple[DetectorName, ...]:
    return tuple(dict.fromkeys(as_list(names)))


def require_same_models(detectors: Iterable[Detector], models: Sequence[str]) -> None:
    """A worker on another machine, or one that starts after retraining, may load other weights."""
    if [detector.model for detector in detectors] != list(models):
        raise ModelError("a worker loaded another version of a model than this job began with")


@dataclass(frozen=True)
class Checker:
    """One detector a family, with the thresholds that apply to it."""

    detectors: Mapping[Family, Detector]
    thresholds: Mapping[Family, Mapping[Mode, float]]

    @classmethod
    def load(
        cls,
        detectors: Sequence[DetectorName] = (),
        profile: ProfileSource = None,
        kind: Kind | None = None,
    ) -> "Checker":
        """Load what inputs of `kind` need; without one, what any input needs."""
        named = load_detectors(detectors)
        chosen = {detector.family: detector for detector in named}
        if len(chosen) < len(named):
            raise InputError("`check` runs one detector a family; `score` compares several")
        profile = read_profile(profile)
        # One profile may serve both kinds, so it is held against both families.
        needs_morph = kind is not Kind.LIVE or profile.thresholds
        families = list(Family) if needs_morph else [Family.PRESENTATION]
        chosen = {family: chosen.get(family) or load_detector(family.value) for family in families}
        profile.require_use({detector.name: detector.model for detector in chosen.values()})
        thresholds = {
            family: {**detector.thresholds, **profile.for_model(detector.name, detector.model)}
            for family, detector in chosen.items()
        }
        return cls(chosen, thresholds)

    def assess(self, scene: Scene, kind: Kind) -> Assessment:
        scene = replace(scene, live=kind is Kind.LIVE)
        checks: dict[Family, Check] = {}
        results: dict[Face, list[tuple[Finding, Check]]] = {face: [] for face in scene.faces}
        has_reference = scene.reference is not None
        for family in Family:
            if family is Family.MORPH and kind is Kind.LIVE:
                checks[family] = verdicts.MORPH_NOT_APPLICABLE
                continue
            judged = []
            for face, finding in examine(self.detectors[family], scene):
                outcome = verdicts.judge(
                    finding, self.thresholds[family], kind, has_reference=has_reference
                )
                results[face].append((finding, outcome))
                judged.append((face, outcome))
            checks[family] = verdicts.combine_faces(judged)
        faces = tuple(_assessed_face(scene, face, pairs) for face, pairs in results.items())
        verdict, reason = verdicts.combine_checks(checks.values())
        code = next(check.code for check in checks.values() if check.verdict is verdict)
        return Assessment(kind, verdict, reason, checks, faces, code=code)

    def assess_frames(
        self, scenes: Iterable[Scene], kind: Kind | None, unit: str
    ) -> tuple[Assessment, Scene | None]:
        """The assessment of the page or frame that decides the input, and its scene."""
        decisive: tuple[Assessment, Scene, int] | None = None
        count, fault = 0, None
        try:
            for count, scene in enumerate(scenes, start=1):
                has_depth = scene.capture.depth is not None
                kind = resolve_kind(
                    kind, has_depth=has_depth, has_reference=scene.reference is not None
                )
                frame = self.assess(scene, kind)
                if decisive is None or verdicts.urgency(frame) > verdicts.urgency(decisive[0]):
                    decisive = frame, scene, count
        except InputError as error:
            fault = str(error)
        if decisive is None or (fault and decisive[0].verdict is not Verdict.ATTACK):
            return unreadable(kind or Kind.DOCUMENT, fault or "the file holds no picture"), None
        frame, scene, number = decisive
        if count > 1:
            where = "" if frame.verdict is Verdict.CLEAR else f"{unit} {number} of "
            frame = replace(frame, reason=f"{frame.reason} ({where}{count} {unit}s examined)")
        return frame, scene


def read_profile(profile: ProfileSource) -> Profile:
    if isinstance(profile, Profile):
        return profile
    return Profile() if profile is None else Profile.read(profile)


def _assessed_face(
    scene: Scene, face: Face, pairs: Sequence[tuple[Finding, Check]]
) -> AssessedFace:
    """Results are in the file's own pixels, even where it was decoded smaller."""

    def enlarged(overlay: Overlay | None) -> Overlay | None:
        if overlay is None:
            return None
        left, top, right, bottom = np.multiply(overlay.box, scene.shrink).tolist()
        return replace(overlay, box=(left, top, right, bottom))

    return AssessedFace(
        replace(face, mesh=face.mesh * scene.shrink),
        scene.input_box(face),
        tuple(replace(finding, overlay=enlarged(finding.overlay)) for finding, _ in pairs),
        verdicts.worst(outcome.verdict for _, outcome in pairs),
        Code.NOT_JUDGED,
    )
