import numpy as np
import pytest
from PIL import Image, ImageOps

import faceproof
from faceproof.audit.leakage.label_rules import LabelRule, candidate_rules, p_value, strongest
from faceproof.audit.leakage.split_overlap import pictures_across_splits
from faceproof.datasets.manifest import Sample, write_manifest
from faceproof.errors import InputError

SIDE = 256


def framed(image, cut):
    return image.crop((cut, cut, 512 - cut, 512 - cut)).resize((SIDE, SIDE))


@pytest.fixture
def audit_of(tmp_path):
    def audit(rows, **options):
        columns = list({key: 0 for row in rows for key in row})
        write_manifest(tmp_path / "manifest.csv", columns, rows)
        return faceproof.audit.dataset(tmp_path / "manifest.csv", workers=1, **options)

    return audit


@pytest.fixture
def planted(tmp_path, face_files):
    """Rows for 16 pictures a class. The arguments say how attacks differ."""

    def plant(cut=0, change=lambda image: image, suffix="jpg", quality=90):
        rows = []
        for index in range(16):
            face, jitter = Image.open(face_files[index % len(face_files)]), index % 5
            framed(face, jitter).save(tmp_path / f"b{index}.jpg", quality=90)
            attack = change(framed(ImageOps.mirror(face), jitter + cut))
            attack.save(tmp_path / f"a{index}.{suffix}", quality=quality)
            rows.append({"path": f"b{index}.jpg", "label": "bonafide"})
            rows.append({"path": f"a{index}.{suffix}", "label": "attack", "species": "planted"})
        return rows

    return plant


@pytest.mark.parametrize(
    ("plant", "leaks"),
    [
        ({}, []),
        ({"suffix": "png"}, ["format"]),
        ({"quality": 80}, ["JPEG tables"]),
        ({"change": lambda image: image.crop((0, 0, SIDE, SIDE - 8))}, ["image size"]),
        ({"cut": 60}, ["face size"]),
        ({"change": lambda image: ImageOps.expand(ImageOps.crop(image, 4), 4)}, ["borders"]),
    ],
)
def test_each_planted_leak_is_found_and_no_other(audit_of, planted, plant, leaks):
    audit = audit_of(planted(**plant))
    assert audit.leaks == leaks
    assert [(g.cue, g.species) for g in audit.giveaways] == [(leak, "planted") for leak in leaks]


def test_subjects_and_duplicates_across_splits(audit_of, tmp_path, face_files):
    rows = [
        {"path": str(file), "label": "bonafide", "subject": f"{index:03}", "split": split}
        for index, (file, split) in enumerate(zip(face_files, ["train", "test"] * 4, strict=True))
    ]
    assert audit_of(rows).leaks == []
    Image.open(face_files[0]).resize((333, 333)).save(tmp_path / "again.jpg", quality=60)
    (tmp_path / "broken.jpg").write_text("not a picture")
    rows += [
        {"path": "again.jpg", "label": "bonafide", "split": "test"},
        {"path": "broken.jpg", "label": "attack", "subject": "001", "subject2": "002",
         "split": "test"},
    ]  # fmt: skip
    audit = audit_of(rows, report=tmp_path / "audit.html")
    assert [c.names for c in audit.subjects_across_splits] == [["002"]]
    assert [c.names for c in audit.duplicates_across_splits] == [[str(face_files[0]), "again.jpg"]]
    assert list(audit.unreadable) == ["broken.jpg"]
    assert audit.checks["format"].outcome == "not checked"
    assert "again.jpg" in (tmp_path / "audit.html").read_text("utf-8")


def test_duplicates_are_found_among_thousands(tmp_path):
    random = np.random.default_rng(0)
    sketches = random.integers(60, 200, (3000, 32, 32))
    sketches[-50:] = sketches[:50] + random.integers(-2, 3, (50, 32, 32))
    samples = [
        Sample(tmp_path, {"path": str(index), "split": "train" if index < 2000 else "test"})
        for index in range(3000)
    ]
    found = pictures_across_splits(samples, list(sketches.astype(np.uint8)))
    assert [c.names for c in found] == [[str(i), str(2950 + i)] for i in range(50)]


def test_a_tiny_set_is_not_called_clean(audit_of, planted):
    audit = audit_of(planted(suffix="png")[:6])
    assert audit.checks["format"].outcome == "not checked"


def test_only_a_sample_is_searched_for_faces(audit_of, planted):
    rows = planted()
    rows += [row | {"path": f"./{row['path']}"} for row in rows]
    checks = audit_of(rows, sample=40).checks
    assert (checks["format"].detail, checks["borders"].detail) == (
        "in 64 pictures",
        "in 40 pictures",
    )


def test_a_set_with_no_readable_picture_is_an_error(audit_of):
    with pytest.raises(InputError, match=r"no picture .* gone\.jpg"):
        audit_of([{"path": "gone.jpg", "label": "attack"}])


def is_flagged(bonafide, attack):
    rules = candidate_rules("x", bonafide.tolist(), attack.tolist())
    rule = strongest(rules)
    return bool(rule) and p_value(rule, len(bonafide), len(attack)) * len(rules) < 0.01


def test_chance_flags_no_small_set_and_trifles_flag_no_large_one():
    random = np.random.default_rng(0)
    assert sum(is_flagged(*random.normal(300, 20, (2, 100)).round()) for _ in range(200)) <= 2
    bonafide, attack = random.normal(300, 20, (2, 25_000)).round()
    assert not is_flagged(bonafide, attack + 2)
    assert is_flagged(bonafide, attack + 15)
    assert is_flagged(bonafide, np.where(random.random(25_000) < 0.1, 1024, attack))


def test_the_p_value_is_fishers():
    assert p_value(LabelRule("", 1 / 12, 9 / 12), 12, 12) == pytest.approx(0.002759, rel=1e-3)
