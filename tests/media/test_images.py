import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, TiffImagePlugin

from faceproof.errors import InputError
from faceproof.media.frames import MAX_PAGES, Limits
from faceproof.media.images import read_image
from faceproof.media.readers import open_media

from .making import difference, encode

FORMATS = ["JPEG", "PNG", "JPEG2000", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "PPM"]
ORIENTATION = 0x0112


def read_pages(source, long_side=None):
    return open_media(source).frames(long_side)


@pytest.fixture(scope="module")
def face(face_files):
    return Image.open(face_files[0]).resize((96, 128))


@pytest.fixture(scope="module")
def files(face):
    return {format: encode(face, format) for format in FORMATS}


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_known_by_its_content_not_its_name(format, files, face, tmp_path):
    path = tmp_path / "scan é [1].jpg"
    path.write_bytes(files[format])
    assert difference(read_image(path), face) < 5
    assert np.array_equal(read_image(path), read_image(files[format]))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused(format, share, files):
    with pytest.raises(InputError, match="cut short"):
        read_image(files[format][: int(share * len(files[format]))])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(FORMATS), st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255))))
def test_a_damaged_header_gives_pixels_or_an_input_error(files, format, damage):
    content = bytearray(files[format])
    for place, value in damage:
        content[place] = value
    try:
        for frame in open_media(content, Limits(max_pixels=1_000_000)).frames():
            assert frame.capture.rgb.size <= 3_000_000
    except InputError as error:
        assert "picture" in str(error) or "limit" in str(error) or "video" in str(error)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize(
    ("tag", "stored"), [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90")]
)
def test_the_exif_tag_turns_the_picture_once(format, tag, stored, face):
    exif = Image.Exif()
    exif[ORIENTATION] = tag
    content = encode(face.transpose(Image.Transpose[stored]), format, exif=exif.tobytes())
    assert difference(read_image(content), face) < 5


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_deep_grey_keeps_its_brightness(bits, face):
    grey = np.asarray(face.convert("L"))
    deep = Image.fromarray(np.rint(grey / 255 * (2**bits - 1)).astype(np.uint16))
    for format in ("PNG", "TIFF", "JPEG2000"):
        assert np.array_equal(read_image(encode(deep, format)), np.dstack([grey] * 3))


def test_cmyk_palette_and_arrays(face):
    rgb = np.asarray(face)
    assert difference(read_image(encode(face.convert("CMYK"), "JPEG")), face) < 5
    assert difference(read_image(encode(face.quantize(), "PNG")), face) < 5
    for source in (face, rgb, rgb / 255, rgb.astype(np.float32), rgb.astype(np.uint16) * 257):
        assert np.array_equal(read_image(source), rgb)


def test_floats_that_overshoot_white_are_not_taken_for_black(face):
    values = np.asarray(face) / 255
    values[0, 0] = 1.05
    assert difference(read_image(values), face) < 0.1


def test_what_is_transparent_is_white(face):
    rgba = np.array(face.convert("RGBA"))
    rgba[:10, :, 3] = 0
    rgb = read_image(encode(Image.fromarray(rgba), "PNG"))
    assert (rgb[:10] == 255).all() and np.array_equal(rgb[10:], rgba[10:, :, :3])


def test_a_colour_profile_is_applied_and_a_damaged_one_is_not(face):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.fromarray(np.asarray(face)[..., ::-1])
    assert difference(read_image(encode(stored, "PNG", icc_profile=swapped)), face) < 1
    assert difference(read_image(encode(face, "PNG", icc_profile=b"damaged")), face) == 0


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(side):
    with pytest.raises(InputError, match="limit of 120,000,000 pixels"):
        read_image(f"P5 {side} {side} 255 ".encode())


@pytest.mark.parametrize("source", [np.zeros((3, 9, 9)), np.full((9, 9), np.nan), 7, None])
def test_what_is_no_picture_is_refused(source):
    with pytest.raises(InputError):
        read_image(source)


@pytest.mark.parametrize("format", ["TIFF", "PNG", "WEBP", "HEIF"])
def test_every_page_is_read_and_none_passes_for_the_whole(format, face):
    flipped = face.rotate(180)
    content = encode(face, format, save_all=True, append_images=[flipped])
    first, second = read_pages(content)
    assert difference(first.capture.rgb, face) < 5 and difference(second.capture.rgb, flipped) < 5
    with pytest.raises(InputError, match="holds 2 pictures"):
        read_image(content)


def test_previews_and_gain_maps_are_not_pages(face):
    preview = face.resize((24, 32))
    tiff = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(tiff) as writer:
        for page, subfile_type in ((face, 0), (preview, 1)):
            page.copy().save(writer, "TIFF", tiffinfo={254: subfile_type})
            writer.newFrame()
    for content in (tiff.getvalue(), encode(face, "MPO", save_all=True, append_images=[preview])):
        assert Image.open(io.BytesIO(content)).n_frames == 2
        assert difference(read_image(content), face) < 5


def test_too_many_pages_are_refused(face):
    content = encode(face, "TIFF", save_all=True, append_images=[face] * MAX_PAGES)
    with pytest.raises(InputError, match="over the limit of 32"):
        next(read_pages(content))


def test_only_a_large_jpeg_is_decoded_smaller(files):
    assert [next(read_pages(files["JPEG"], side)).shrink for side in (65, 64, 40, 32)] == [
        1,
        2,
        2,
        4,
    ]
    assert next(read_pages(files["JPEG"], 32)).capture.rgb.shape == (32, 24, 3)
    assert next(read_pages(files["PNG"], 32)).shrink == 1
