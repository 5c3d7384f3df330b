"""Keep text as text when a spreadsheet opens it, or a terminal shows it."""

import re

import polars as pl

from treegen.display import printable

_SIGNS = r"\-=+@＝＋－＠"
_FORMULA = rf"^(?:[\t\r]|\s*[{_SIGNS}])"
# What starts with a sign, yet runs nothing: -5, -1.234,5 €, +3%, -inf, and a dash for "missing".
_HARMLESS = (
    r"^ *(?:-+|\+|[-+] ?\p{Sc}? ?[.,]?\d[\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\d+)? ?[%\p{Sc}]?"
    r"|[-+](?i:inf|infinity|nan)) *$"
)
_CONTROLS = "\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(rf"[{_CONTROLS}](?<!\r(?=\n))")  # the CR of a CRLF is a line break


def is_plain_csv(text: bytes, separator: str) -> bool:
    """Whether each cell clearly needs no escape. One pass over the text shows that quickly."""
    ends = rf"\x{ord(separator):02x}\n"
    first = rf'[^\s"{_SIGNS}{_CONTROLS}]'
    bare = rf"[{first}--[{ends}]][^{ends}{_CONTROLS}]*"
    quoted = rf'"(?:{first}(?:[^"{_CONTROLS}]|"")*)?"'
    negative = r"-[0-9][0-9.]*(?:e[-+]?[0-9]+)?"
    pattern = rf"\A(?:(?:{bare}|{quoted}|{negative})?[{ends}])*\z"
    return bool(pl.Series([text]).cast(pl.String).str.contains(pattern).item())


def without_formulas(texts: pl.Series) -> pl.Series:
    """With a ' before each cell that a spreadsheet would run."""
    is_formula = texts.str.contains(_FORMULA)
    if not is_formula.any():
        return texts
    is_formula &= ~texts.str.contains(_HARMLESS)
    return (
        ("'" + texts).zip_with(is_formula, texts).alias(texts.name) if is_formula.any() else texts
    )


def json_without_controls(text: bytes) -> bytes:
    """JSON leaves some control characters bare. Its own escapes read back the same."""
    if text.isascii():
        return text
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text.decode()).encode()


def without_controls(texts: pl.Series) -> pl.Series:
    """With control characters written as escapes. Tabs and line breaks stay."""
    rows = texts.str.contains(f"[{_CONTROLS}]").arg_true()
    if rows.is_empty():
        return texts
    escaped = [_CONTROL.sub(lambda match: printable(match[0]), text) for text in texts.gather(rows)]
    return texts.clone().scatter(rows, escaped)
