"""The text of one cell: column names, padding, and the guard against spreadsheet formulas."""

import re
from unicodedata import normalize

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
PLAIN_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def column_key(name: str) -> str:
    """`Attack Type`, `attack-type` and `attack_type` are one column."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", name).casefold()) or name


def cell_text(cell: str) -> str:
    """A raw cell without its padding, or without the guard that `escape_formula` gave it."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell.strip()


def escape_formula(value: object) -> str:
    """A cell that no spreadsheet runs as a formula, and that `cell_text` restores."""
    text = "" if value is None else str(value)
    return f"'{text}" if _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    core = text.lstrip("'")
    is_formula = core.startswith(FORMULA_STARTS) and not PLAIN_NUMBER.fullmatch(core)
    return is_formula or core != core.strip()
