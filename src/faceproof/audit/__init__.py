"""How vulnerable a face system is, and whether a data set leaks its labels."""

from faceproof._lazy import lazy_names

__all__, __getattr__ = lazy_names(
    {
        "dataset": "faceproof.audit.leakage.leaks:audit_dataset",
        "detection": "faceproof.audit.systems.face_detection:audit_detection",
        "matching": "faceproof.audit.systems.face_matching:audit_matching",
        "morphs": "faceproof.audit.systems.morph_potential:audit_morphs",
    }
)
