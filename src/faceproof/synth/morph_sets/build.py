"""`synth morphs`: bona fide faces and morphs, to train morph detectors on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from faceproof.arguments import as_paths
from faceproof.errors import InputError

DEFAULT_FACES = 1000


def morphs(
    output: Path | str,
    *,
    faces: int | None = None,
    seed: int = 0,
    sources: Sequence[Path | str] = (),
    protocol: str = "smdd",
    size: int | None = None,
    cr_fiqa: Path | str | None = None,
    dlib_landmarks: Path | str | None = None,
    licence: str | None = None,
    samples: int | None = None,
    held_out: Sequence[Path | str] = (),
    workers: int | None = None,
) -> Path:
    """Write a set and return its manifest's path. A killed run resumes.

    `smdd`, the paper's protocol, generates `faces` faces or, with `sources`, draws so many from
    those folders (by default all). `size`, `cr_fiqa`, `dlib_landmarks` and `licence` are its own
    settings; `samples` and `held_out` are those of `varied`.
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
