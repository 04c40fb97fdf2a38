"""Reading, writing and finding single pictures, for code that needs pixels and no verdict."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from faceproof.files import replacing
from faceproof.media.pillow import open_picture
from faceproof.media.readers import PICTURE_SUFFIXES, open_media
from faceproof.media.sources import FileSource, ImageSource, read_file
from faceproof.types import Pixels


def read_image(source: ImageSource) -> Pixels:
    """Upright HxWx3 RGB from anything that `open_media` takes and that holds one picture."""
    return open_media(source).only_frame().capture.rgb


def open_image(source: FileSource) -> AbstractContextManager[Image.Image]:
    """A picture file as Pillow opens it, for its header. Damage becomes `InputError`."""
    return open_picture(read_file(source))


def write_image(path: Path, pixels: NDArray[Any], **options: Any) -> None:
    """Save in the format that the suffix names; `options` are Pillow's."""
    with replacing(path) as temporary:
        Image.fromarray(pixels).save(temporary, **options)


def find_images(folder: Path) -> list[Path]:
    """Pictures anywhere under `folder`, sorted, without hidden files such as `._a.jpg`."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PICTURE_SUFFIXES
        and not path.name.startswith(".")
        and not path.is_dir()
    )
