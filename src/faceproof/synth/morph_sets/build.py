"""`synth morphs`: bona fide faces and morphs, to train morph detectors on."""

from pathlib import Path
from typing import Any

from faceproof.arguments import File, OneOrMany, as_paths
from faceproof.errors import InputError

DEFAULT_FACES = 1000


def morphs(
    output: Path | str,
    *,
    faces: int | None = None,
    seed: int = 0,
    sources: OneOrMany[File] = (),
    protocol: str = "smdd",
    size: int | None = None,
    cr_fiqa: Path | str | None = None,
    dlib_landmarks: Path | str | None = None,
    licence: str | None = None,
    samples: int | None = None,
    held_out: OneOrMany[File] = (),
    workers: int | None = None,
) -> Path:
    """Write a set and return its manifest's path. A killed run resumes.

    Args:
        output: An empty folder, or one that holds a killed run with the same settings.
        faces: How many faces to generate or, for `smdd` with `sources`, to draw (by default all).
        seed: The same seed gives the same set.
        sources: Folders of faces, one picture a person.
        protocol: `smdd`, that of Damer et al., or `varied`, which the default detector learns from.
        size: The side of the pictures in pixels (`smdd`).
        cr_fiqa: CR-FIQA's weights, to rank the faces by as the paper does (`smdd`).
        dlib_landmarks: dlib's 68-point predictor, to morph with as the paper does (`smdd`).
        licence: The licence of `sources`, for the data card (`smdd`).
        samples: How many pictures to write (`varied`).
        held_out: Folders of faces that are kept out of training (`varied`).
        workers: Processes to work in; by default one a core.

    Example:
        >>> manifest = faceproof.synth.morphs("smdd", faces=1000, seed=0)
    """
    own: dict[str, dict[str, Any]] = {
        "smdd": {
            "size": size,
            "cr_fiqa": cr_fiqa and Path(cr_fiqa),
            "dlib_landmarks": dlib_landmarks and Path(dlib_landmarks),
            "licence": licence,
        },
        "varied": {"samples": samples, "held_out": as_paths(held_out) or None},
    }
    if protocol not in own:
        raise InputError(f"no protocol {protocol!r}; there are: {', '.join(own)}")
    given = {
        name: value for part in own.values() for name, value in part.items() if value is not None
    }
    if foreign := given.keys() - own[protocol].keys():
        raise InputError(f"the {protocol} protocol does not take {', '.join(sorted(foreign))}")
    if seed < 0 or (faces or 0) < 0:
        raise InputError("the seed and the number of faces must not be negative")
    if faces is None and not sources:
        faces = DEFAULT_FACES
    settings: dict[str, Any] = given | {"seed": seed, "sources": as_paths(sources)}
    if protocol == "smdd":
        from faceproof.synth.morph_sets.smdd.build import smdd_morphs

        return smdd_morphs(Path(output), faces=faces, workers=workers, **settings)
    if samples is None:
        raise InputError("the varied protocol needs the number of samples")
    from faceproof.synth.morph_sets.varied import varied_morphs

    return varied_morphs(Path(output), faces=faces or 0, workers=workers, **settings)
