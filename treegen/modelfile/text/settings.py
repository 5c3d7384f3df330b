"""The `# key: values` lines. Any other `#` line is a comment."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from treegen.errors import ModelError, suggest
from treegen.ir import Feature
from treegen.ir.text_syntax import details_of
from treegen.modelfile.text.lines import (
    LineError,
    brief,
    error_at,
    read_column,
    read_items,
    read_number,
    tidied,
)

_KEYS = "label|task|classes|class type|positive|cutoff|trees|combine|start|link|columns|sigils"
_DETAILS = "|".join(details_of(Feature("")))
_SETTING = re.compile(rf"({_KEYS}|assumed \w+) ?:(.*)", re.IGNORECASE)
_DETAIL = re.compile(rf"({_DETAILS}) of (.+?):(?: (.*))?")


class Setting(NamedTuple):
    number: int
    values: tuple[str, ...]

    def error(self, problem: object) -> ModelError:
        return error_at(self.number, problem)

    def one(self) -> str:
        if len(self.values) != 1:
            raise self.error("this takes one value. Put quotes around one that has a comma.")
        return self.values[0]

    def choice(self, known: Iterable[str]) -> str:
        names = list(map(str, known))
        if self.one() not in names:
            raise self.error(f"{brief(self.one())} is not known. {suggest(self.one(), names)}")
        return self.one()

    def numbers(self, infinities: tuple[str, ...] = ()) -> tuple[float, ...]:
        try:
            return tuple(float(x) if x in infinities else read_number(x) for x in self.values)
        except LineError as problem:
            raise self.error(problem) from None


@dataclass
class Settings:
    model: dict[str, Setting] = field(default_factory=dict)
    details: dict[str, dict[str, Setting]] = field(default_factory=dict)
    """By column, then by detail."""
    columns: dict[str, bool] = field(default_factory=dict)
    """Whether each name on the `columns` line has a `$`."""

    def add(self, number: int, comment: str) -> None:
        text = tidied(comment)
        if match := _SETTING.fullmatch(text):
            key, values = match[1].lower(), match[2]
            if key == "columns":
                self.columns = dict(map(read_column, values.split(",")))
                values = ""
            _put(self.model, key, Setting(number, read_items(values) if values else ()))
        elif match := _DETAIL.fullmatch(text):
            setting = Setting(number, read_items(match[3]) if match[3] else ())
            for name, _ in map(read_column, match[2].split(",")):
                _put(self.details.setdefault(name, {}), match[1], setting)
        elif (match := re.match(r"([a-z]+):", text)) and (
            meant := difflib.get_close_matches(match[1], _KEYS.split("|"), 1, 0.8)
        ):
            raise LineError(
                f"there is no setting {match[1]!r}. Write {meant[0]!r}, or reword the comment."
            )

    @property
    def assumed(self) -> dict[str, tuple[str, ...]]:
        found = {key: each.values for key, each in self.model.items() if key.startswith("assumed ")}
        return {key.removeprefix("assumed "): columns for key, columns in found.items()}

    def choice(self, key: str, known: Iterable[str], default: str) -> str:
        return self.model[key].choice(known) if key in self.model else default


def _put(settings: dict[str, Setting], key: str, setting: Setting) -> None:
    if key in settings:
        raise LineError(f"line {settings[key].number} already gives {key!r}. Remove one of them.")
    settings[key] = setting
