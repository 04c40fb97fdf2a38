"""Writes a set by the `varied` protocol."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from faceproof.datasets.provenance import SetDescription, sources_of
from faceproof.errors import InputError
from faceproof.media.images import write_image
from faceproof.models.folder import fingerprint
from faceproof.synth.morph_sets.varied.bank import describe, save_pool
from faceproof.synth.morph_sets.varied.families import FAMILY_SIZE, sitter_style
from faceproof.synth.morph_sets.varied.samples import (
    GENERATED,
    LATENT,
    VALIDATION_EVERY,
    PoolFile,
    SampleMaker,
)
from faceproof.synth.sources.generator import GENERATOR_SOURCE, generator
from faceproof.synth.writer import Row, finish_set, open_set, run_over, run_stage, source_pictures
from faceproof.types import Floats

# One generated picture in this many lies midway between the styles of two others.
LATENT_EVERY = 50


def varied_morphs(
    output: Path | str,
    *,
    faces: int,
    samples: int,
    seed: int,
    sources: Sequence[Path | str] = (),
    held_out: Sequence[Path | str] = (),
    workers: int | None = None,
) -> Path:
    """Write `samples` pictures, half of them morphs, and return the manifest's path.

    Training uses `faces` generated faces and those in `sources`; validation those in `held_out`.
    """
    output = Path(output)
    folders = [(Path(f), "train") for f in sources] + [(Path(f), "val") for f in held_out]
    given: list[Row] = []
    for number, (folder, split) in enumerate(folders):
        origin = f"{number + 1}-{folder.resolve().name}"
        given += [
            {
                "picture": str(path.resolve()),
                "subject": f"{origin}/{path.relative_to(folder).as_posix()}",
                "origin": origin,
                "split": split,
            }
            for path in source_pictures(folder)
        ]
    description = SetDescription(
        title="Varied morphs",
        summary="Half are morphs, whole-frame and spliced; both classes share all nuisance.",
        sources=[GENERATOR_SOURCE] * bool(faces) + [s for f, _ in folders for s in sources_of(f)],
        settings={
            "set": "varied",
            "seed": seed,
            "faces": faces,
            "given": fingerprint([(row["subject"], row["split"]) for row in given]),
        },
    )
    with open_set(output, description):
        usable: list[Row] = []
        if faces:
            make = partial(_generate, output, seed)
            usable += run_stage(output, "faces", faces, make, workers)()
        if given:
            adopted = run_over(output, "sources", given, partial(_adopt, output), workers)()
            by_subject = {row["subject"]: row for row in given}
            usable += [{**by_subject[row["subject"]], **row} for row in adopted]
        maker = SampleMaker(output, seed, *_pools(output, usable, carve=not held_out))
        return finish_set(
            output, description, run_stage(output, "samples", samples, maker, workers)
        )


def _generate(output: Path, seed: int, index: int) -> list[Row]:
    row = {"subject": f"{seed}-{index}", "origin": GENERATED, "split": "train"}
    row["family"] = str(index // FAMILY_SIZE)
    if index % LATENT_EVERY == LATENT_EVERY - 1:
        first, second = index - 1, index - 1 - FAMILY_SIZE
        row |= {"subject": f"{seed}-{first}", "subject2": f"{seed}-{second}", "origin": LATENT}
        chosen: Floats = (sitter_style(seed, first) + sitter_style(seed, second)) / 2
    else:
        chosen = sitter_style(seed, index)
    picture, note = f"sources/{index:06}.jpg", f"sources/{index:06}.npz"
    rgb = generator().render(chosen, grain_seed=[seed, index, 2])
    write_image(output / picture, rgb, quality=95)
    if not describe(output / picture, output / note):
        (output / picture).unlink()
        return []
    return [row | {"picture": picture, "note": note}]


def _adopt(output: Path, given: Row) -> list[Row]:
    note = f"sources/{fingerprint(given['subject'])}.npz"
    usable = describe(Path(given["picture"]), output / note)
    return (
        [{"subject": given["subject"], "family": given["subject"], "note": note}] if usable else []
    )


def _pools(
    output: Path, usable: list[Row], *, carve: bool
) -> tuple[dict[str, list[PoolFile]], list[Row]]:
    latent = [row for row in usable if row["origin"] == LATENT]
    faces = [row for row in usable if row["origin"] != LATENT]
    families = list(dict.fromkeys(row["family"] for row in faces))
    carved = set(families[::VALIDATION_EVERY] if carve else ())
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in faces:
        split = "val" if row["family"] in carved else row["split"]
        groups.setdefault((split, row["origin"]), []).append(row)
    training = {row["subject"] for row in groups.get(("train", GENERATED), [])}
    latent = [row for row in latent if {row["subject"], row["subject2"]} <= training]
    pools: dict[str, list[PoolFile]] = {"train": [], "val": []}
    for (split, origin), rows in groups.items():
        if len(rows) >= 2:
            path = output / "sources" / f"pool-{split}-{origin}.npz"
            pictures, notes = ([str(output / r[c]) for r in rows] for c in ("picture", "note"))
            subjects, kin = ([row[c] for row in rows] for c in ("subject", "family"))
            save_pool(path, pictures, notes, subjects, kin)
            pools[split].append(PoolFile(path, path.stat().st_mtime_ns, origin, len(rows)))
    if not all(pools.values()):
        raise InputError(
            f"too few faces: {len(usable)} are large and frontal enough, and training and "
            "validation each need two from one folder"
        )
    return pools, latent
