import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from faceproof.examples import EXAMPLES

register_heif_opener()


@pytest.fixture(scope="session")
def honest():
    return Image.open(EXAMPLES[0].picture).convert("RGB").resize((512, 512))


@pytest.fixture(scope="session")
def morph():
    return Image.open(EXAMPLES[1].picture).convert("RGB").resize((512, 512))
