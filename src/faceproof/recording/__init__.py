"""Guided capture of T-shirt attacks with a RealSense camera."""

from faceproof._lazy import lazy_names

__all__, __getattr__ = lazy_names({"capture": "faceproof.recording.session:capture"})
