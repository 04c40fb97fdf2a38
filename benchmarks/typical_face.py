"""Write the mean descriptor of generated faces, which the check against a reference ships with.

faceproof synth faces --seed 0 --count 600 -o faces
python benchmarks/typical_face.py faces/manifest.csv
"""

import json
import sys

import numpy as np

from faceproof.datasets.manifest import read_manifest
from faceproof.detectors.morph.differential import TYPICAL_FACE_FILE
from faceproof.faces.matching.dlib_resnet import dlib_resnet
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image

pictures = (read_image(sample.path) for sample in read_manifest(sys.argv[1]))
descriptors = [dlib_resnet().embed(rgb, face) for rgb in pictures for face in find_faces(rgb)[:1]]
TYPICAL_FACE_FILE.write_text(json.dumps(np.mean(descriptors, 0, float).round(4).tolist()) + "\n")
