"""Synthetic data sets, each with a manifest, a contact sheet and a data card."""

from faceproof._lazy import lazy_names

__all__, __getattr__ = lazy_names(
    {
        "faces": "faceproof.synth.face_set:faces",
        "morphs": "faceproof.synth.morph_sets.build:morphs",
        "identities": "faceproof.synth.identity_set:identities",
        "tshirts": "faceproof.synth.tshirt_sets.build:tshirts",
    }
)
