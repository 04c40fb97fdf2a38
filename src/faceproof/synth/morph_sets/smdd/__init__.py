"""The SMDD protocol (Damer et al. 2022, section 4), scaled to any number of faces."""
