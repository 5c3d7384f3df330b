"""Lay SQL out in lines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

QUOTED_NEWLINE = "\0"
"""Stands for a line break between quotes until the text is finished, so that none is indented."""

AND = "\nAND "

_SHORT, _WIDTH, _PACKED_WIDTH = 60, 90, 110


@dataclass(frozen=True)
class Outline:
    """A CASE with its results left out: `texts[i]` comes before the result of `leaves[i]`."""

    texts: list[str]
    leaves: list[int]
    closing: list[int]
    """The position in `leaves` of the last result of each CASE that holds no other CASE."""

    def filled(self, results: Sequence[str]) -> str:
        pieces = [""] * (2 * len(self.leaves) + 1)
        pieces[::2], pieces[1::2] = self.texts, results
        return "".join(pieces)


def indented(sql: str, levels: int = 1) -> str:
    """`sql` with all lines but the first moved right."""
    return sql.replace("\n", "\n" + "  " * levels)


def listed(items: Sequence[str]) -> str:
    """Items for between brackets, with commas, on lines of their own if they are many."""
    if sum(map(len, items)) + 2 * len(items) < _SHORT:
        return ", ".join(items)
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) > _WIDTH:
            lines.append(item)
        else:
            lines[-1] += f", {item}"
    return "\n  " + ",\n  ".join(lines) + "\n"


def case(arms: Sequence[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    """A CASE of (condition, result) pairs, on one line if that is short."""
    lines = []
    for condition, result in arms:
        is_long = len(condition.rpartition("\n")[2] + result.partition("\n")[0]) > _WIDTH - 20
        when = "WHEN " + re.sub(r"\n(?=AND |OR )", "\n  ", condition)
        lines += [when, indented(f"  THEN {result}")] if is_long else [f"{when} THEN {result}"]
    lines += [f"ELSE {otherwise}"] * (otherwise != "NULL")
    opening = f"CASE {subject}".strip()
    if len(short := " ".join([opening, *lines, "END"])) < _WIDTH and "\n" not in short:
        return short
    return indented("\n".join([opening, *lines])) + "\nEND"


def packed_case(arms: Sequence[tuple[str, str]], otherwise: str = "", subject: str = "") -> str:
    """A CASE on as few lines as will hold it, for cleaning an input."""
    lines = [f"CASE {subject}".strip()]
    pieces = [f"WHEN {condition} THEN {result}" for condition, result in arms]
    for piece in pieces + [f"ELSE {otherwise}"] * bool(otherwise):
        arm = re.sub(r"\n *", " ", piece)
        if lines == ["CASE"] or len(lines[-1]) + len(arm) < _PACKED_WIDTH:
            lines[-1] += f" {arm}"
        else:
            lines.append(arm)
    return "\n  ".join(lines) + " END"


def bracketed(sql: str) -> str:
    return f"(\n  {indented(sql)}\n)"


def names_pattern(names: Iterable[str]) -> str:
    """A regular expression for any of these quoted names. It holds no quote of either kind."""
    bare = (re.sub('"("?)', r"\1", name[1:-1]) if name[0] == '"' else name for name in names)
    lines = (name.replace(QUOTED_NEWLINE, "\n") for name in bare)
    return "|".join(re.sub(r"[^\w ]", lambda x: f"\\x{{{ord(x[0]):x}}}", name) for name in lines)


def as_pattern(text: str) -> str:
    """A regular expression for `text`. It prefers brackets to backslashes, which SQL may double."""
    escaped = re.sub(r"[\[\\\]^]", r"\\\g<0>", text)
    return re.sub(r"[$()*+.?{|}]", r"[\g<0>]", escaped)
