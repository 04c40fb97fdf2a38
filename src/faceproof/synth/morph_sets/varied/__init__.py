"""The `varied` protocol: many kinds of morph, under nuisance that says nothing of the label."""

from faceproof.synth.morph_sets.varied.build import varied_morphs, varied_stream

__all__ = ["varied_morphs", "varied_stream"]
