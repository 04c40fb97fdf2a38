"""Pictures of nobody, with known verdicts. `python -m tools.remake_examples` makes them."""

from dataclasses import dataclass
from pathlib import Path

from faceproof.types import Verdict

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Example:
    picture: Path
    verdict: Verdict
    depth: Path | None = None


CLEAN = Example(FOLDER / "clean.jpg", Verdict.CLEAR)
MORPH = Example(FOLDER / "morph.jpg", Verdict.ATTACK)
TSHIRT = Example(FOLDER / "tshirt.jpg", Verdict.ATTACK, FOLDER / "tshirt_depth.png")
EXAMPLES = (CLEAN, MORPH, TSHIRT)
