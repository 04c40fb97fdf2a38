import base64
import gzip
import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import faceproof
from faceproof.errors import InputError
from faceproof.media import sources
from faceproof.media.frames import DepthMap
from faceproof.media.images import read_image
from faceproof.media.readers import is_input_file, open_media
from faceproof.media.sources import path_of
from faceproof.types import Depth, Intrinsics

from .making import dg2, difference, encode, form, record_2005


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


def test_every_way_to_hand_over_a_file_gives_its_pixels_and_hash(face_files):
    path = face_files[0]
    content = path.read_bytes()
    just_written = io.BytesIO()
    just_written.write(content)
    uri = f"data:image/jpeg;base64,{base64.encodebytes(content).decode()}"
    with path.open("rb") as file:
        for source in (bytearray(content), memoryview(content), just_written, file, uri):
            media = open_media(source)
            assert (media.sha256, media.path) == (hashlib.sha256(content).hexdigest(), None)
            assert np.array_equal(media.only_frame().capture.rgb, read_image(path))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("data:image/png;base64,iVBOR*", "base64 is damaged"), ("/9j/4AAQ" * 600, "decoded bytes")],
    ids=["data URI", "base64"],
)
def test_text_that_holds_a_picture_is_never_shown_as_a_path(text, cause):
    result = faceproof.check(text)
    assert (result.verdict, result.path, path_of(text)) == ("error", None, None)
    assert cause in result.reason and text not in str(result.to_dict())


def test_a_file_open_as_text_is_refused(face_files):
    with face_files[0].open() as file, pytest.raises(InputError, match='"rb"'):
        open_media(file)


def test_a_file_is_read_once(honest, tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(encode(honest))
    media, expected = open_media(path), read_image(path)
    path.unlink()
    depth, camera = Depth(np.ones((8, 8))), Intrinsics(500, 500, 256, 256)
    small = media.only_frame(long_side=128).with_sensor(DepthMap(depth), camera)
    assert (small.shrink, small.capture.intrinsics.fx) == (4, 125)
    full = small.enlarged(512).capture
    assert np.array_equal(full.rgb, expected) and (full.depth, full.intrinsics) == (depth, camera)


def test_a_file_too_large_for_memory_reads_the_same(honest, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "IN_MEMORY_BYTES", 100)
    for content in (encode(honest, "PNG"), form(honest)):
        (tmp_path / "large").write_bytes(content)
        media = open_media(tmp_path / "large")
        assert (media.content, media.sha256) == (None, hashlib.sha256(content).hexdigest())
        assert np.array_equal(media.only_frame().capture.rgb, honest)


def test_a_colour_profile_is_applied_under_an_alpha_channel(honest):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.fromarray(np.asarray(honest)[..., ::-1]).convert("RGBA")
    stored.putpixel((0, 0), (0, 0, 0, 0))
    rgb = read_image(encode(stored, "PNG", icc_profile=swapped))
    assert difference(rgb, honest) < 1 and rgb[0, 0].tolist() == [255] * 3


def test_in_a_folder_whatever_may_show_a_face_gets_a_row(honest, morph, tmp_path):
    photo = encode(morph, quality=95)
    expected = {
        "form": (form(photo), "blended"),
        "EF_DG2.bin": (dg2(record_2005(photo)), "blended"),
        "cut.dat": (dg2(record_2005(photo))[:-9], "cut short"),
        "empty.pdf": (b"", "cut short"),
        "forms": (zipped("a.pdf", form(photo)), "unpack"),
        "photo.gz": (gzip.compress(photo), "unpack"),
        "tape": (tarfile.TarInfo("a.jpg").tobuf(), "unpack"),
        "letter": (zipped("[Content_Types].xml", ""), "export a PDF"),
        "photo.dat": (encode(honest, "GIF"), "export the photo"),
    }
    others = {
        "notes.txt": b"BMI of the free list",
        "Thumbs.db": b"\xd0\xcf\x11\xe0",
        "a.csv": b"P1 a",
    }
    for name, content in ({n: c for n, (c, _) in expected.items()} | others).items():
        (tmp_path / name).write_bytes(content)
    assert not any(is_input_file(tmp_path / name) for name in others)
    results = {Path(r.path).name: r for r in faceproof.check_many(tmp_path, workers=1)}
    assert results.keys() == expected.keys()
    for name, (_, cause) in expected.items():
        result = results[name]
        assert result.verdict == "attack" if cause == "blended" else cause in result.reason
