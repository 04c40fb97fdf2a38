"""The functions whose commands' names would shadow a built-in or a module where they live."""

from faceproof.datasets.layouts import make_manifest as manifest
from faceproof.evaluation import evaluate as eval

__all__ = ["eval", "manifest"]
