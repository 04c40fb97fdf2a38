"""Makes the bundled examples again, in place. Needs the `synth` extra."""

import shutil
from tempfile import TemporaryDirectory

import cv2

from faceproof.datasets.manifest import read_manifest
from faceproof.examples import CLEAN, MORPH, TSHIRT
from faceproof.faces.scene import find_faces
from faceproof.media.images import write_image
from faceproof.synth.morph_sets.morphing import morph
from faceproof.synth.sources.generator import generator
from faceproof.synth.tshirt_sets.build import tshirts

# No shipped model was trained on this seed's faces.
SEED = 2027
CLEAN_FACE, MORPHED_FACES = 10, (3, 7)
SIZE = 600


def main() -> None:
    clean, first, second = (
        generator().render(generator().style(SEED, index)) for index in (CLEAN_FACE, *MORPHED_FACES)
    )
    first_points, second_points = (find_faces(rgb)[0].mesh[:, :2] for rgb in (first, second))
    for example, rgb in (CLEAN, clean), (MORPH, morph(first, second, first_points, second_points)):
        small = cv2.resize(rgb, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
        write_image(example.picture, small, quality=92)
    with TemporaryDirectory() as folder:
        samples = read_manifest(tshirts(folder, count=1, seed=SEED))
        shirt = next(sample for sample in samples if sample.get("species") == "tshirt")
        shutil.copyfile(shirt.path, TSHIRT.picture)
        shutil.copyfile(str(shirt.file("depth")), str(TSHIRT.depth))


if __name__ == "__main__":
    main()
