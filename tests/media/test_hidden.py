import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps, PngImagePlugin, TiffImagePlugin

import faceproof
from faceproof.media.readers import open_media

from .making import difference, encode


def flagged_page(shown, other):
    tiff = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(tiff) as writer:
        for page, subfile_type in ((shown, 0), (other, 1)):
            page.copy().save(writer, "TIFF", tiffinfo={254: subfile_type})
            writer.newFrame()
    return tiff.getvalue()


def tiff_child(shown, other):
    """A second page, taken out of the chain of pages and named in the first one's SubIFDs."""
    options = {"save_all": True, "append_images": [other.copy()], "tiffinfo": {330: 0x0BADF00D}}
    content = bytearray(encode(shown.copy(), "TIFF", **options))
    link = 10 + 12 * struct.unpack_from("<H", content, 8)[0]
    content = content.replace(struct.pack("<I", 0x0BADF00D), content[link : link + 4])
    content[link : link + 4] = bytes(4)
    return bytes(content)


def second_mpo(shown, other):
    return encode(shown.copy(), "MPO", save_all=True, append_images=[other.copy()], quality=92)


def exif_thumbnail(shown, other):
    jpeg = encode(other, quality=85)
    second = struct.pack("<H HHII HHII I", 2, 513, 4, 1, 44, 514, 4, 1, len(jpeg), 0)
    return encode(shown, exif=b"Exif\0\0II*\0" + struct.pack("<IHI", 8, 0, 14) + second + jpeg)


def under_transparency(shown, other):
    both = Image.new("RGBA", (1024, 512))
    both.paste(shown)
    both.paste(Image.merge("RGBA", [*other.split(), Image.new("L", other.size)]), (512, 0))
    return encode(both, "PNG", compress_level=1)


def drawn_by_opacity(shown, other):
    both = Image.new("RGBA", (1024, 512), "white")
    both.paste(shown)
    both.paste(Image.merge("LA", [Image.new("L", other.size, 255), other.convert("L")]), (512, 0))
    return encode(both, "PNG", compress_level=1)


PREVIEWS = [flagged_page, tiff_child, second_mpo, exif_thumbnail]


@pytest.mark.parametrize("hide", [*PREVIEWS, under_transparency, drawn_by_opacity])
def test_a_morph_that_another_program_would_show_is_found(hide, honest, morph):
    assert faceproof.check(hide(honest, morph)).verdict == "attack"


@pytest.mark.parametrize("embed", PREVIEWS)
def test_a_preview_is_passed_over_only_if_it_is_a_copy_or_an_icon(embed, honest, morph):
    def count(other):
        return len(list(open_media(embed(honest, other)).frames()))

    small = honest.resize((256, 256))
    assert count(small) == count(small.rotate(90)) == count(ImageOps.pad(small, (340, 256))) == 1
    assert count(morph.resize((160, 160))) == 1
    retouched = honest.copy()
    retouched.paste(morph.crop((180, 200, 240, 260)), (180, 200))
    assert count(retouched) == 2


def test_a_heic_thumbnail_of_the_picture_is_passed_over(honest):
    content = encode(honest, "HEIF", thumbnails=[256], enc_params={"preset": "ultrafast"})
    assert Image.open(io.BytesIO(content)).info["thumbnails"] == [256]
    assert len(list(open_media(content).frames())) == 1


def test_a_gain_map_and_a_lost_second_picture_are_no_fault(honest):
    gain = honest.convert("L").point(lambda level: level // 3)
    gain.encoderinfo = {"xmp": b"hdrgm:Version"}
    content = encode(honest.copy(), "MPO", save_all=True, append_images=[gain])
    for file in (content, content[: content.rindex(b"\xff\xd8")]):
        assert len(list(open_media(file).frames())) == 1


def test_a_cut_out_has_nothing_hidden(honest):
    alpha = Image.new("L", honest.size)
    ImageDraw.Draw(alpha).ellipse((40, 10, 470, 600), fill=255)
    alpha = alpha.filter(ImageFilter.GaussianBlur(2))
    cut = Image.composite(
        honest, Image.new("RGB", honest.size), alpha.point(lambda a: 255 * (a > 0))
    )
    cut.putalpha(alpha)
    assert len(list(open_media(cut).frames())) == 1


def test_a_picture_that_only_its_gamma_reveals_is_read(honest):
    gamma = 0.05
    stored = np.rint(255 * (np.asarray(honest) / 255) ** (2.2 * gamma)).astype(np.uint8)
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(100_000 * gamma)))
    _, revealed = open_media(encode(Image.fromarray(stored), "PNG", pnginfo=chunks)).frames()
    assert revealed.optional and difference(revealed.capture.rgb, honest) < 3
