from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceproof.errors import InputError
from faceproof.media.chips import face_pictures
from faceproof.media.frames import Limits, OverLimitError
from faceproof.media.images import read_image
from faceproof.media.readers import open_media

from .making import ber, dg2, encode, record_2005, record_2011, record_39794

WRAPPINGS = {
    "2005": record_2005,
    "2011": record_2011,
    "39794": record_39794,
    "dg2 2005": lambda *pictures: dg2(record_2005(*pictures)),
    "dg2 39794": lambda *pictures: dg2(record_39794(*pictures)),
    "padded templates": lambda *pictures: dg2(*map(record_2005, pictures)) + b"\xff" * 40,
}
wrappings = st.sampled_from(list(WRAPPINGS.values()))


@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_record_gives_the_pixels_of_each_picture_in_it(name, honest, morph):
    pictures = encode(honest), encode(morph.resize((120, 160)), "JPEG2000")
    frames = list(open_media(WRAPPINGS[name](*pictures)).frames())
    assert [(f.label, f.optional) for f in frames] == [("picture 1", False), ("picture 2", False)]
    for frame, picture in zip(frames, pictures, strict=True):
        assert np.array_equal(frame.capture.rgb, read_image(picture))


@pytest.mark.parametrize("name", ["dg2-39794", "record-19794"])
def test_other_peoples_records(name, test_data):
    record, picture = sorted((test_data / "chips").glob(f"{name}*"))
    assert np.array_equal(read_image(record), read_image(picture))


@given(wrappings, st.lists(st.binary(max_size=300), min_size=1, max_size=3))
def test_any_bytes_come_back_whole(wrap, pictures):
    assert face_pictures(wrap(*pictures)) == pictures


@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_record_cut_anywhere_is_refused(name):
    record = WRAPPINGS[name](b"first", b"second").rstrip(b"\xff")
    for length in range(len(record)):
        with pytest.raises(InputError):
            face_pictures(record[:length])


@settings(max_examples=500)
@given(
    wrappings, st.lists(st.tuples(st.integers(0, 160), st.integers(0, 3), st.binary(max_size=3)))
)
def test_a_mutated_record_gives_parts_of_itself_or_an_input_error(wrap, mutations):
    record = bytearray(wrap(b"first", b"second"))
    for place, removed, inserted in mutations:
        record[place : place + removed] = inserted
    with suppress(InputError):
        assert all(picture in record for picture in face_pictures(bytes(record)))


def test_a_template_that_cannot_be_read_is_not_passed_over():
    with pytest.raises(InputError, match="other than a face picture"):
        face_pictures(dg2(record_2005(b"first"), ber(0x64, b"a finger")))


def test_the_limits_of_pictures_hold(honest):
    with pytest.raises(OverLimitError, match="limit of 1,000 pixels"):
        open_media(dg2(record_2005(encode(honest))), Limits(max_pixels=1000)).only_frame()
    with pytest.raises(OverLimitError, match="limit of 32"):
        face_pictures(record_2005(*[b""] * 33))
