"""The groups of facts in which dialects differ."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from treegen.ir import Kind


@dataclass(frozen=True)
class PackedRow:
    """Stages carry the table's row under one name, `{row}`, so that inputs can take its names."""

    pack: str
    carry: str
    unpack: str
    """It may use `{outputs}`, a regular expression for the names of the outputs."""

    @property
    def renames_old_outputs(self) -> bool:
        return "{outputs}" in self.unpack


@dataclass(frozen=True)
class Except:
    """Stages carry the table's columns as they are, and the last leaves the helpers out."""

    keyword: str


@dataclass(frozen=True)
class Lateral:
    """Each stage is a lateral join, which `t.*` does not see."""

    keyword: str


@dataclass(frozen=True)
class Limits:
    """With a margin for the query that the user puts around ours."""

    nesting: int = 30
    terms_per_sum: int = 100
    terms: int = 300
    stages: int = 60
    columns: int = 4_000
    bytes: int | None = None
    view_characters: int | None = None
    view_name_parts: int = 4
    expression_items: int | None = None
    expands_helpers: bool = False
    """Whether a helper column counts as its whole expression, each time that it is used."""
    script_bytes: int = 800_000
    """What one statement of a script aims for."""
    script_leaves: int = 3_000
    """A script cuts a larger tree into branches."""


@dataclass(frozen=True)
class Function:
    """How a dialect writes `--form function`."""

    template: str
    max_arguments: int
    is_typed: bool = True
    has_variables: bool = False
    returns_json: bool = False
    has_overloads: bool = False
    """Otherwise dates and booleans are taken as text, which the engine would convert loosely."""
    takes_numbers_as_text: bool = False
    """Whether the engine turns a number into text for an argument, and leaves no sign of it."""


@dataclass(frozen=True)
class Tables:
    """How a dialect writes `--form script`."""

    publish: tuple[str, ...] = (
        "CREATE OR REPLACE TABLE {result}{options} AS\n{fresh}",
        "CREATE OR REPLACE TABLE {copy}{options} AS\n{fresh}",
    )
    """Gives the rows of the table {new} to the {result} and to its {copy}.

    The table {checked} exists only if the result is ours, and the query {fresh} fails without it.
    The names {old} and {spare} are free.
    """
    row: str = "*"
    """Selects a row of the table `t` so that it can be compared, whatever its types."""
    minus: str = "EXCEPT"
    without: str = ""
    """A query for a {table} without some {columns}. Otherwise ALTER TABLE drops them."""
    options: str = ""
    selects_into: bool = False


BY_DROPPING = (
    "DROP TABLE {result}",
    "CREATE TABLE {result} AS\n{fresh}",
    "DROP TABLE {copy}",
    "CREATE TABLE {copy} AS\n{fresh}",
)
"""Safe only inside a transaction."""
BY_RENAMING = (
    "CREATE TABLE {spare} AS\n{fresh}",
    "ALTER TABLE {result} RENAME TO {old}",
    "ALTER TABLE {spare} RENAME TO {result}",
    "ALTER TABLE {copy} RENAME TO {spare}",
    "ALTER TABLE {new} RENAME TO {copy}",
)


class Calendar:
    """How an engine reads dates and datetimes into its own types, which have no zone."""

    datetime_type = "TIMESTAMP"
    fields: ClassVar[Mapping[str, str]] = {code: f"%{code}" for code in "YmbBdHIMSp"}
    """The engine's own code for each of `strptime`'s that its parser has."""
    skips_spaces = True
    """Whether a space in a format takes several in the text."""
    may_give_null = False
    """Whether a day that does not exist can come out as NULL, where others raise an error."""

    def type_of(self, kind: Kind) -> str:
        return "DATE" if kind is Kind.DATE else self.datetime_type

    def literal(self, text: str, kind: Kind) -> str:
        return f"{self.type_of(kind)} {text}"

    def cast(self, value: str, kind: Kind) -> str:
        return f"CAST({value} AS {self.type_of(kind)})"

    def own_type_arms(self, cell: str, kind: Kind) -> list[tuple[str, str]]:
        """Arms of a CASE that spare a column the trip through text. The first is for `type_of`."""
        return []

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        """The format is in the engine's own codes, and needs no escapes."""
        raise NotImplementedError

    def local(self, text: str) -> str:
        """From ISO text that ends at the day, the minute or the second."""
        return self.cast(text, Kind.DATETIME)

    def in_utc(self, text: str) -> str:
        """From ISO text with a zone, without any fraction of a second."""
        raise NotImplementedError


@dataclass(frozen=True)
class LocalTime:
    """For an engine whose timestamps can be moments, which it writes as text in some zone."""

    test: str
    """Whether the cell {0} is written in a zone other than UTC. It may use {text} and {typed}."""
    advice: str = "set the time zone to UTC, or cast it to a type without a zone"
    shows_zone: bool = True
    """Whether the text names its zone, so that only its day and its time are in doubt."""


class CategoryFlags:
    """How a large model tests a category by its number, where that beats searching a list."""

    def position(self, value: str, array: str) -> str:
        """From 1, with 0 for a value that is not in the array, and NULL for NULL."""
        raise NotImplementedError

    def is_set(self, flags: Sequence[bool], position: str) -> str:
        """Whether the flag at this position, from 0, is set."""
        raise NotImplementedError


class Loops:
    """How a dialect writes the arrays and lambdas of `walks`. Positions count from 0."""

    least_leaves: int
    """Up to this many, a model is written as CASE."""

    def constants(self, numbers: Sequence[float], kind: str) -> str:
        """An array of INTEGER or DOUBLE that costs the planner no more than one literal."""
        raise NotImplementedError

    def item(self, array: str, position: str) -> str:
        raise NotImplementedError

    def flag(self, flags: Sequence[int], position: str) -> str:
        """Whether the flag at this position is 1."""
        raise NotImplementedError

    def repeat(self, count: str) -> str:
        """An array of this length."""
        raise NotImplementedError

    def fold(self, array: str, start: str, parameters: str, body: str) -> str:
        raise NotImplementedError


def as_json(numbers: Sequence[float]) -> str:
    return json.dumps(numbers, separators=(",", ":")).replace("Infinity", '"Infinity"')
