"""The `varied` protocol: many kinds of morph, under nuisance that says nothing of the label."""

from faceproof.synth.morph_sets.varied.build import varied_morphs

__all__ = ["varied_morphs"]
