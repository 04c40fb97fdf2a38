import ntpath
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from faceproof.datasets import layouts
from faceproof.datasets.layouts import make_manifest
from faceproof.datasets.manifest import read_manifest
from faceproof.datasets.provenance import sources_of_samples
from faceproof.errors import InputError


@pytest.fixture
def listed(tmp_path):
    def run(layout, *files, **options):
        for name in files:
            (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "set" / name).touch()
        output = make_manifest(layout, tmp_path / "set", tmp_path / "lists" / "a.csv", **options)
        samples = read_manifest(output)
        assert all(sample.path.is_file() for sample in samples)
        return samples

    return run


def cells(samples, *columns):
    return {sample.path.name: tuple(map(sample.get, columns)) for sample in samples}


def test_smdd_has_both_halves_but_no_sources_or_crops(listed):
    samples = listed(
        "smdd",
        "SMDD_release_train/os25k_bf_t/img000001.png",
        "SMDD_release_train/m15k_t/morphed_img000184_img282038.png",
        "SMDD_release_evaluation/os25k_bf_e/img000002.png",
        "SMDD_release_evaluation/os25k_bf_e_crop224/img000002.png",
        "os25k_m_t/img000184.png",
    )
    assert cells(samples, "label", "split", "subject", "subject2") == {
        "img000001.png": ("bonafide", "train", "img000001", ""),
        "img000002.png": ("bonafide", "test", "img000002", ""),
        "morphed_img000184_img282038.png": ("attack", "train", "img000184", "img282038"),
    }
    (source,) = sources_of_samples(samples)
    assert (source.name, source.licence[:11]) == ("SMDD", "CC BY-NC-SA")


def test_frll_morphs_takes_only_frontal_bona_fide_views(listed):
    samples = listed(
        "frll-morphs",
        "facelab_london/morph_opencv/139_144.jpg",
        "facelab_london/morph_stylegan/001_002.png",
        "neutral_front/173_03.jpg",
        "neutral_left_profile/173_01.jpg",
    )
    assert cells(samples, "label", "species", "subject", "subject2") == {
        "139_144.jpg": ("attack", "opencv", "139", "144"),
        "001_002.png": ("attack", "stylegan", "001", "002"),
        "173_03.jpg": ("bonafide", "", "173", ""),
    }


def test_mad22_names_species_by_folder(listed):
    samples = listed("mad22", "x/BonaFide/001_08.jpg", "x/MIPGAN_II/001_08-vs-010_08.jpg")
    assert cells(samples, "label", "species", "subject2", "split") == {
        "001_08.jpg": ("bonafide", "", "", "test"),
        "001_08-vs-010_08.jpg": ("attack", "mipgan_ii", "010", "test"),
    }


def test_a_tree_in_any_nesting(listed):
    files = ("Train/Bona Fide/a.jpg", "morphs/LMA/dev/b.png", "test/morph_gan/c.JPG", "misc/d.jpg")
    samples = listed("tree", *files, licence="CC0")
    assert cells(samples, "label", "species", "split") == {
        "a.jpg": ("bonafide", "", "train"),
        "b.png": ("attack", "lma", "val"),
        "c.JPG": ("attack", "gan", "test"),
    }
    assert {source.licence for source in sources_of_samples(samples)} == {"CC0"}


def test_folders_beside_bona_fide_are_species(listed):
    samples = listed("tree", "real/a.jpg", "opencv/b.jpg", "stray.jpg")
    assert cells(samples, "label", "species") == {
        "a.jpg": ("bonafide", ""),
        "b.jpg": ("attack", "opencv"),
    }


@pytest.mark.parametrize(
    ("layout", "files", "message"),
    [
        ("frll-morphs", ["morph_amsl/001_002.jpg"], "no bonafide pictures.*neutral_front"),
        ("mad22", ["a/BonaFide/001_03.jpg", "b/BonaFide/001_03.png"], "the same sample"),
        ("tree", ["cats/a.jpg"], "no pictures in a folder named bonafide"),
        ("tree", ["morphs/bonafide/a.jpg"], "both attack and bonafide"),
        ("tree", ["real/a.jpg", "non_morphed/b.jpg"], "by what it holds"),
        ("frgc", ["a.jpg"], "there are: smdd"),
    ],
)
def test_what_cannot_be_read_is_named(listed, layout, files, message):
    with pytest.raises(InputError, match=message):
        listed(layout, *files)


def test_an_existing_file_is_not_overwritten(listed):
    listed("tree", "real/a.jpg")
    with pytest.raises(InputError, match="exists already"):
        listed("tree", "real/b.jpg")


def test_a_file_on_another_windows_drive_is_named_in_full(monkeypatch):
    class OnWindows(PureWindowsPath):
        def absolute(self):
            return self

    monkeypatch.setattr(layouts, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(layouts, "Path", OnWindows)
    picture = OnWindows(r"D:\sets\a.jpg")
    assert layouts.relative(picture, OnWindows(r"D:\work")) == "../sets/a.jpg"
    assert layouts.relative(picture, OnWindows(r"C:\work")) == "D:/sets/a.jpg"
