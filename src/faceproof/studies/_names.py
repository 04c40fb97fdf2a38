"""The functions of `faceproof.studies`, under the names of their commands."""

from faceproof.studies.smdd import study_morphs as morphs
from faceproof.studies.tfpa import study_tshirts as tshirts

__all__ = ["morphs", "tshirts"]
