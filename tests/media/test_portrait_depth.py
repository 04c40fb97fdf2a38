import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import faceproof
from faceproof.errors import InputError
from faceproof.media.frames import ORIENTATION
from faceproof.media.readers import open_media
from faceproof.types import Intrinsics

from .making import encode

LEVELS = np.tile(np.repeat(np.array([0, 255], np.uint8), 16), (24, 1))
PACKET = """<x:xmpmeta><rdf:Description xmlns:depthData="http://ns.apple.com/depthData/1.0/">
<apdi:AuxiliaryImageType>disparity</apdi:AuxiliaryImageType>
<apdi:FloatMinValue>0.5</apdi:FloatMinValue><apdi:FloatMaxValue>2.5</apdi:FloatMaxValue>
<depthData:Accuracy>absolute</depthData:Accuracy>
<depthData:IntrinsicMatrixReferenceWidth>4000</depthData:IntrinsicMatrixReferenceWidth>
<depthData:IntrinsicMatrixReferenceHeight>3000</depthData:IntrinsicMatrixReferenceHeight>
<depthData:IntrinsicMatrix><rdf:Seq><rdf:li>3200</rdf:li></rdf:Seq></depthData:IntrinsicMatrix>
</rdf:Description></x:xmpmeta>"""


def portrait(packet=PACKET):
    """A JPEG as the sensor read it, tagged to be turned, with disparity appended."""
    picture, depth, exif = Image.new("RGB", (400, 300)), Image.fromarray(LEVELS), Image.Exif()
    exif[ORIENTATION] = 6
    depth.encoderinfo = {"xmp": packet.encode(), "quality": 100, "exif": b""}
    content = encode(picture, "MPO", save_all=True, append_images=[depth], exif=exif)
    return open_media(content).only_frame(long_side=200)


def test_disparity_becomes_millimetres_that_turn_with_the_picture():
    frame = portrait()
    assert frame.capture.depth is None
    capture = frame.with_embedded_depth().enlarged(400).capture
    np.testing.assert_allclose(capture.depth.values, np.where(LEVELS.T, 400, 2000), rtol=0.02)
    assert capture.intrinsics == Intrinsics(320, 320, 150, 200)


def test_depth_that_may_have_been_inferred_is_not_used():
    assert (
        portrait(PACKET.replace("absolute", "relative")).with_embedded_depth().capture.depth is None
    )


@pytest.mark.parametrize("value", ["nan", "0.1", "high"])
def test_a_damaged_range_is_refused(value):
    with pytest.raises(InputError, match="damaged"):
        portrait(PACKET.replace("2.5", value)).with_embedded_depth()


def test_a_real_portrait_photo_is_a_document_by_default_and_clears_as_live():
    if not (folder := os.environ.get("FACEPROOF_PUBLIC_DATA")):
        pytest.skip("FACEPROOF_PUBLIC_DATA is not set")
    path = Path(folder, "iphone", "portrait.heic")
    assert faceproof.check(path).kind == "document"
    live = faceproof.check(path, kind="live")
    assert (live.verdict, live.faces[0].findings[0].mode) == ("clear", "depth")
