"""A raw cell, which `numbers`, `categories` and `datetimes` read as `ir.cells.read_cell` does."""

from dataclasses import dataclass

from treegen.display import printable
from treegen.emit.sql.dialects import Dialect
from treegen.emit.sql.formatting import AND
from treegen.emit.sql.plan import Plan, Role
from treegen.ir import Feature, Kind

_MOST_SPELLINGS_IN_PLACE = 3


@dataclass(frozen=True)
class Cell:
    """One column of the table, as one feature reads it."""

    sql: str
    feature: Feature
    dialect: Dialect
    plan: Plan
    column: str
    """Its name in the table."""
    is_typed: bool = False
    """Whether it is a function's argument, which has the engine's own type for its kind."""

    @property
    def was_made_text(self) -> bool:
        """Whether it is an argument of text that may have been a number when it was passed."""
        function = self.dialect.function
        return self.is_typed and function is not None and function.takes_numbers_as_text

    @property
    def text(self) -> str:
        return self.trimmed(self.dialect.as_text(self.sql))

    def trimmed(self, text: str) -> str:
        return self.dialect.trim(text, self.feature.padding or " ")

    def is_present(self, text: str, or_nan: bool = False) -> str:
        """Whether `text` is neither NULL nor a spelling of missing, which a query lists once.

        `or_nan` is for a cell that `Dialect.number_arms` passed over.
        """
        dialect, known = self.dialect, set(map(str, self.feature.categories))
        missing = [spelling for spelling in self.feature.missing if spelling not in known]
        missing = list(dict.fromkeys([*missing, *(dialect.nan_texts if or_nan else ())]))
        is_long = len(missing) > _MOST_SPELLINGS_IN_PLACE
        if is_long and (listed := dialect.text_list(missing, or_nan)):
            role = Role.LIST if dialect.hiding else Role.TABLE
            return dialect.is_unlisted(text, self.plan.add("missing", listed, role, is_text=True))
        return dialect.is_in(text, missing, negated=True)

    def staged(self, part: str, sql: str, is_text: bool = True) -> str:
        """A helper column for one part of the cleaning."""
        return self.plan.add(f"{self.feature.name} {part}", sql, Role.CLEANING, is_text=is_text)

    def cleaned(self, sql: str, is_text: bool = False, sql_type: str = "") -> str:
        add, name = self.plan.add, self.feature.name
        return add(name, sql, Role.INPUT, is_text=is_text, column=self.column, sql_type=sql_type)

    @property
    def name(self) -> str:
        """As a message shows it."""
        return printable(self.feature.name)[:60]

    @property
    def problem(self) -> str:
        return f"not a {self.feature.kind} in {self.name}: "

    def failure(self, message: str = "") -> str:
        """An error that ends with the cell."""
        return self.dialect.fail(message or self.problem, self.sql, self.plan)

    def stray_arm(self, error: str | None = None) -> tuple[str, str]:
        """Refuses text that might pass for unseen only because of a tab or a no-break space.

        `predict` trims every kind of space, such as the carriage return that an import left.
        """
        # DuckDB's plain TRIM would hide a no-break space.
        text = self.text if self.feature.padding else self.dialect.as_text(self.sql)
        is_stray = self.dialect.has_rare_character(text, self.plan)
        if not set("".join(self.feature.missing).lower()) <= set(self.dialect.usual_characters):
            is_stray += AND + self.is_present(self.text)
        return is_stray, error or self.failure(f"stray characters in {self.name}: ")

    def local_time_arms(self) -> list[tuple[str, str]]:
        """Refuses a moment that the engine shows in a zone other than UTC. The errors are text.

        `predict` would take its day in UTC from Parquet, but in that zone from a frame.
        """
        dialect, local = self.dialect, self.dialect.local_time
        if local is None or (local.shows_zone and self.feature.kind is Kind.DATETIME):
            return []
        message = f"{self.name} may mean UTC or local time, so {local.advice}: "
        typed, text = dialect.is_typed(self.sql), dialect.as_text(self.sql)
        is_local = local.test.format(self.sql, typed=typed, text=text)
        return [(f"{self.sql} IS NOT NULL AND {is_local}", dialect.as_text(self.failure(message)))]
