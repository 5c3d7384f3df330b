"""Keep text as text when a spreadsheet opens it, or a terminal shows it."""

import re

import polars as pl

from treegen.display import printable

_FORMULA = r"^(?:[\t\r]|\s*[-=+@＝＋－＠])"
# What starts with a sign, yet runs nothing: -5, -1.234,5 €, +3%, -inf, and a dash for "missing".
_HARMLESS = (
    r"^ *(?:-+|\+|[-+] ?\p{Sc}? ?[.,]?\d[\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\d+)? ?[%\p{Sc}]?"
    r"|[-+](?i:inf|infinity|nan)) *$"
)
_CONTROL = "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\x7f-\\x9f\u202a-\u202e\u2066-\u2069]|\\r"
_ORDINARY_BYTES = bytes({9, 10, *range(32, 256)} - {0x7F, 0xC2, 0xE2})


def without_formulas(texts: pl.Series) -> pl.Series:
    """With a ' before each cell that a spreadsheet would run."""
    is_formula = texts.str.contains(_FORMULA)
    if not is_formula.any():
        return texts
    is_formula &= ~texts.str.contains(_HARMLESS)
    return (
        ("'" + texts).zip_with(is_formula, texts).alias(texts.name) if is_formula.any() else texts
    )


def json_without_controls(text: str) -> bytes:
    """JSON leaves some control characters bare. Its own escapes read back the same."""
    if not text.isascii():
        text = re.sub(_CONTROL, lambda match: f"\\u{ord(match[0]):04x}", text)
    return text.encode()


def may_hold_controls(text: bytes) -> bool:
    """A quick look at UTF-8, by the bytes that such characters start with."""
    return bool(text.translate(None, _ORDINARY_BYTES))


def without_controls(texts: pl.Series) -> pl.Series:
    """With control characters written as escapes. Tabs and line breaks stay."""
    rows = texts.str.contains(_CONTROL).arg_true()
    if rows.is_empty():
        return texts
    pattern = re.compile(_CONTROL + r"(?!\n)")
    escaped = [pattern.sub(lambda match: printable(match[0]), text) for text in texts.gather(rows)]
    return texts.clone().scatter(rows, escaped)
