"""The words that people use for classes and splits."""

from faceproof.tables.cells import column_key

BONAFIDE, ATTACK, IMPOSTOR = "bonafide", "attack", "impostor"

# 0 and 1 are absent on purpose: published sets use them both ways round.
LABELS = {
    **dict.fromkeys(["bonafide", "bf", "genuine", "real", "live", "mated"], BONAFIDE),
    **dict.fromkeys(["attack", "presentationattack", "spoof", "fake", "morph", "morphed"], ATTACK),
    **dict.fromkeys(["impostor", "imposter", "nonmated"], IMPOSTOR),
}
SPLITS = {
    "": "",
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "devel", "development"], "val"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


def label_key(text: str) -> str:
    """`Bona Fide` and `bona-fide` are one label, and so are `1`, `+1` and `1.0`."""
    try:
        return f"{float(text.replace(',', '.')):g}"
    except ValueError:
        return column_key(text)
