"""Sets of bona fide faces and morphs, by the `smdd` and `varied` protocols."""
