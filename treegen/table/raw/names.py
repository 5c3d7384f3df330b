"""Column names: making them distinct, header sigils, and finding the one that a user means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from treegen.errors import LimitError
from treegen.limits import MAX_COLUMNS, MAX_SPARSE_CELLS, MAX_SPARSE_FACTOR

_SIGILS = "$!<>?"
# A letter must follow, so ">50K" and "$ amount" are ordinary names. So is "<DATE>".
_SIGIL_NAME = re.compile(r"[$!<>?]{1,3}[^\W\d](?!.*>$)")
_SHOWN_NAMES = 6
_LEVEL = r"""'([^']*)'|"([^"]*)"|(-?[\d.]+)"""
_LEVELS = re.compile(rf"\((?:(?:{_LEVEL}), )+(?:{_LEVEL})\)")
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "pk", "no", "nr", "serial", "identifier"}
_NUMBER_WORDS = {"number", "num", "code"}
_COUNTER_NAME = re.compile(
    r"#|index|idx|row|row.?(?:names?|num(?:ber)?|index)|record|obs|case|level_0|unnamed: 0[.\d]*"
    r"|\.\.\.1|__index_level_\d+__"
    r"|(?:user|customer|client|member|account|patient|employee|student|person|passenger|order|item"
    r"|product|invoice|transaction|session|row|record|case|object|sample)(?:id|no|num|number)",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Heading:
    """A column's name, and the sigils that its header put before it."""

    position: int
    name: str
    sigils: str = ""

    @property
    def is_goal(self) -> bool:
        return "<" in self.sigils or ">" in self.sigils

    @property
    def is_skipped(self) -> bool:
        return self.is_goal or "?" in self.sigils

    @property
    def is_numeric(self) -> bool:
        return "$" in self.sigils or self.is_goal


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def is_unnamed_index(name: str) -> bool:
    """Whether this is what pandas calls an index without a name, in Parquet and Arrow."""
    return re.fullmatch(r"__index_level_\d+__", name) is not None


def array_names(n_columns: int) -> list[str]:
    return [f"x{position}" for position in range(n_columns)]


def distinct_names(names: Sequence[str]) -> list[str]:
    """Name the unnamed, and number each use of a repeated name.

    None of those keeps the bare name. Other programs disagree on which column it would mean, so
    generated code that asked for it could get the wrong one.
    """
    uses = Counter(names)
    if len(uses) == len(names) and "" not in uses:
        return list(names)
    seen: Counter[str] = Counter()
    taken, result = set(names), []
    for position, name in enumerate(names):
        if not name or uses[name] > 1:
            seen[name] += 1
            name = f"{name} ({seen[name]})" if name else unnamed(position)
            while name in taken:
                name += "_"
            taken.add(name)
        result.append(name)
    return result


def read_sigils(names: Sequence[str]) -> list[Heading]:
    if not any(_SIGIL_NAME.match(name) for name in names):
        return [Heading(position, name) for position, name in enumerate(names)]
    bare = [name.lstrip(_SIGILS) for name in names]
    return [
        Heading(position, name, names[position].removesuffix(bare[position]))
        for position, name in enumerate(distinct_names(bare))
    ]


def loosely(name: str) -> str:
    """What is left of a name after the changes that saving a table another way can make."""
    # A pandas column with several levels is called ('a', 'sum'), which XGBoost writes as "a sum".
    if name.startswith("(") and _LEVELS.fullmatch(name):
        name = " ".join(map("".join, re.findall(_LEVEL, name)))
    name = unicodedata.normalize("NFC", name).removeprefix("# ").replace("_", " ")
    return " ".join(name.casefold().split())


def words_of(name: str) -> list[str]:
    """In lower case, however they were joined. A name without letters has one empty word."""
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)] or [""]


def is_id_name(header: str) -> bool:
    header = header.strip()
    words = words_of(header)
    is_numbered = len(words) > 1 and words[-1] in _NUMBER_WORDS
    is_named = words[-1] in _ID_WORDS or words[0] == "id"
    return is_named or is_numbered or bool(_COUNTER_NAME.fullmatch(header))


class NameIndex:
    """Finds a column by its name, with or without sigils, and failing that loosely."""

    def __init__(self, names: Sequence[str]) -> None:
        self.headings = read_sigils(names)
        self.exact = {heading.name: heading.position for heading in self.headings}
        self.exact.update({name: position for position, name in enumerate(names)})
        self._loose: dict[str, set[int]] = {}

    def find(self, name: str) -> int | None:
        if name in self.exact:
            return self.exact[name]
        if not self._loose:
            for known, position in self.exact.items():
                self._loose.setdefault(loosely(known), set()).add(position)
                # A column without a name has one from treegen, and another from pandas.
                if known in (stand_ins := (unnamed(position), f"Unnamed: {position}")):
                    for each in ("", *stand_ins):
                        self._loose.setdefault(loosely(each), set()).add(position)
        positions = self._loose.get(loosely(name), set())
        return min(positions) if len(positions) == 1 else None


def listed(names: Sequence[str]) -> str:
    """The first few names, quoted."""
    more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
    return ", ".join(map(repr, names[:_SHOWN_NAMES])) + more


def check_width(n_columns: int, source: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise LimitError(f"{source} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_sparsity(n_rows: int, n_columns: int, n_filled: int, source: str, advice: str) -> None:
    """Refuse a small file that would spread out into a huge table of empty cells."""
    if n_rows * n_columns > max(MAX_SPARSE_CELLS, MAX_SPARSE_FACTOR * n_filled):
        raise LimitError(
            f"{source} spans {n_rows:,} rows by {n_columns:,} columns, but fills only "
            f"{n_filled:,} cells. Past {MAX_SPARSE_CELLS:,} cells, one in {MAX_SPARSE_FACTOR} must "
            f"be filled. {advice}"
        )
