"""The detectors of the SMDD paper (Damer et al.) and the T-shirt paper (Ibsen et al.)."""
