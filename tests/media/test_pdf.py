import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import faceproof
from faceproof.errors import InputError
from faceproof.media.frames import Limits, OverLimitError
from faceproof.media.images import read_image
from faceproof.media.readers import open_media

from .making import PHOTO_PLACE, Pdf, difference, encode, form

ELSEWHERE = (100, 300, 200, 200)


def labels(content):
    return [frame.label for frame in open_media(content).frames()]


@pytest.mark.parametrize("stored", ["jpeg", "lossless", "grey"])
def test_a_photo_is_read_once_and_at_its_own_resolution(stored, honest):
    photo = {"jpeg": encode(honest), "lossless": honest, "grey": honest.convert("L")}[stored]
    [frame] = open_media(form(photo, pages=3)).frames()
    assert (frame.label, frame.optional) == ("picture 1 on page 1", True)
    assert np.array_equal(frame.capture.rgb, read_image(photo))


@pytest.mark.parametrize("turn", [90, 180])
def test_a_turned_page_shows_nothing_new(turn, honest):
    pdf = Pdf()
    pdf.page(pdf.draw(pdf.picture(honest), PHOTO_PLACE), f"/Rotate {turn}")
    assert labels(pdf.bytes()) == ["picture 1 on page 1"]


@pytest.mark.parametrize("kind", ["/Subtype/Stamp", "/Subtype/Widget/FT/Btn/Ff 65536/T(photo)"])
def test_a_photo_in_a_stamp_or_a_form_field_is_read(kind, honest):
    pdf = Pdf()
    field = pdf.annotation(kind, pdf.picture(honest), PHOTO_PLACE)
    content = pdf.page("", f"/Annots[{field}]").bytes(f"/AcroForm<</Fields[{field}]>>")
    [frame] = open_media(content).frames()
    assert np.array_equal(frame.capture.rgb, honest)


def strips(pdf, photo):
    bands = [photo.crop((0, 64 * n, 512, 64 * n + 64)) for n in range(8)]
    return "".join(
        pdf.draw(pdf.picture(b), (100, 475 - 25 * n, 200, 25)) for n, b in enumerate(bands)
    )


def tiles(pdf, photo):
    return "".join(
        pdf.draw(
            pdf.picture(photo.crop((256 * x, 256 * y, 256 * x + 256, 256 * y + 256))),
            (100 + 100 * x, 400 - 100 * y, 100, 100),
        )
        for x in (0, 1)
        for y in (0, 1)
    )


def mask(pdf, photo):
    opacity = pdf.picture(photo.convert("L").point(lambda level: 255 - level))
    return pdf.draw(pdf.picture(Image.new("L", photo.size), f"/SMask {opacity}"), ELSEWHERE)


@pytest.mark.parametrize("compose", [strips, tiles, mask])
def test_a_face_that_no_one_picture_holds_is_judged_as_shown(compose, honest, morph):
    pdf = Pdf()
    pdf.page(pdf.draw(pdf.picture(honest), PHOTO_PLACE) + compose(pdf, morph))
    result = faceproof.check(pdf.bytes())
    assert result.verdict == "attack" and "page 1 as shown" in result.reason


def test_a_photo_that_is_painted_over_is_read_both_ways(honest):
    pdf = Pdf()
    pdf.page(pdf.draw(pdf.picture(honest), PHOTO_PLACE) + "1 0 0 rg 440 650 8 4 re f")
    assert labels(pdf.bytes()) == ["picture 1 on page 1", "page 1 as shown"]


def test_a_reference_may_be_a_stamped_form_but_not_of_two_people(honest, face_files, dlib_weights):
    pdf = Pdf()
    stamped = pdf.draw(pdf.picture(honest), PHOTO_PLACE) + "1 0 0 rg 402 602 30 8 re f "
    result = faceproof.check(honest, reference=pdf.page(stamped).bytes())
    assert result.match.same_person
    pdf.page(pdf.draw(pdf.picture(face_files[0].read_bytes()), PHOTO_PLACE))
    assert "several people" in faceproof.check(honest, reference=pdf.bytes()).reason
    assert faceproof.check(pdf.bytes()).reason.endswith("3 pictures examined)")


def test_a_form_gets_its_photos_verdict_whatever_else_it_holds(honest, morph):
    for photo, verdict in ((encode(honest, quality=95), "clear"), (morph, "attack")):
        pdf = Pdf()
        logo = pdf.picture(Image.linear_gradient("L"))
        pdf.page(pdf.draw(logo, ELSEWHERE) + "0.8 g 0 0 595 60 re f")
        pdf.page(pdf.draw(logo, ELSEWHERE) + pdf.draw(pdf.picture(photo), PHOTO_PLACE))
        inside, alone = faceproof.check(pdf.bytes()), faceproof.check(photo)
        assert inside.verdict == verdict
        assert inside.checks["morph"].score == alone.checks["morph"].score
    assert faceproof.check(Pdf().page().bytes()).code == "no_face"


def test_a_cmyk_scan_keeps_its_colours(honest):
    assert difference(read_image(encode(honest.convert("CMYK"), "PDF")), honest) < 25


def test_what_cannot_be_seen_whole_is_refused(honest):
    locked, attaching = Pdf().page(), Pdf().page()
    keys = f"/O<{'11' * 32}>/U<{'22' * 32}>"
    lock = locked.add(f"/Filter/Standard/V 1/R 2/P -4{keys}")
    file = attaching.add("/Type/EmbeddedFile", encode(honest))
    names = f"/Names<</EmbeddedFiles<</Names[(a)<</Type/Filespec/F(a.jpg)/EF<</F {file}>>>>]>>>>"
    for content, cause in (
        (locked.bytes(trailer=f"/Encrypt {lock}/ID[<00><00>]"), "encrypted"),
        (attaching.bytes(names), "unpack"),
        (Pdf().page().bytes("/NeedsRendering true/AcroForm<</Fields[]/XFA[]>>"), "XFA"),
        (form(honest)[:-200], "cut short"),
        (form(encode(honest)[:9000]), "cut short"),
        (encode(honest, comment=form(honest)[:20]), "both a picture and a PDF"),
    ):
        with pytest.raises(InputError, match=cause):
            labels(content)


def test_the_limits_of_pages_and_pixels_hold(honest):
    with pytest.raises(OverLimitError, match="33 pages"):
        labels(form(honest, pages=33))
    with pytest.raises(OverLimitError, match="512x512"):
        open_media(form(honest), Limits(max_pixels=10_000)).only_frame()


SMALL = form(Image.linear_gradient("L").resize((128, 128)))


@given(
    st.lists(st.tuples(st.integers(9, len(SMALL) - 7), st.sampled_from(b"0919-. /[<")), max_size=9)
)
def test_a_mutated_file_gives_frames_or_an_input_error(mutations):
    content = bytearray(SMALL)
    for place, value in mutations:
        content[place] = value
    with suppress(InputError):
        assert labels(content)


def test_threads_may_read_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(labels, [SMALL] * 8)) == [["picture 1 on page 1"]] * 8


def test_a_jpeg_loads_neither_the_pdf_nor_the_heic_library(face_files):
    code = (
        "import sys; from faceproof.media.readers import open_media;"
        "list(open_media(sys.argv[1]).frames()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, face_files[0]], text=True).split()
    assert "PIL" in loaded and not {"pypdfium2", "pillow_heif"}.intersection(loaded)


def test_of_a_scan_only_the_pages_that_may_show_a_face_are_searched(honest):
    text = Image.new("RGB", (1240, 1754), (245, 243, 235))
    for line in range(20):
        ImageDraw.Draw(text).text(
            (90, 500 + 30 * line), "Place of birth " * 6, "black", font_size=22
        )
    with_photo = text.copy()
    with_photo.paste(honest.resize((220, 220)), (900, 120))
    halftone = with_photo.resize((2480, 3508)).convert("1")
    content = encode(text, "PDF", save_all=True, append_images=[with_photo, halftone])
    assert [label for label in labels(content) if "picture" in label] == [
        "picture 1 on page 2",
        "picture 1 on page 3",
    ]
