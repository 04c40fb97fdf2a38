"""Audits of a face system: detection, matching and morph attack potential."""
