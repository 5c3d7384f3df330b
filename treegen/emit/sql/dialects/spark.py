"""Spark SQL 4.0 or later. https://spark.apache.org/docs/latest/sql-ref-literals.html"""

from collections.abc import Sequence

from treegen.emit.sql.dialects.base import Dialect
from treegen.emit.sql.plan import Plan, Step, indented
from treegen.errors import OptionError

_SIDES = {"L": "LEADING", "R": "TRAILING", "": "BOTH"}


class Spark(Dialect):
    """Spark replaces `${...}` anywhere in a statement, before it is parsed."""

    name = "spark"
    quote = "`"

    text_type = "STRING"
    has_backslash_escapes = True
    casts_strictly = False  # unless spark.sql.ansi.enabled is on

    has_correlated_subqueries = False  # not in every clause
    has_arrays = True

    max_stages = 40
    max_columns = 100_000
    max_arguments = 10_000

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise OptionError(f"Spark would replace the ${{...}} in {name!r}. Choose another name.")
        return super().identifier(name)

    def column(self, table: str, name: str) -> str:
        if "${" not in name:
            return super().column(table, name)
        return f"IDENTIFIER({self.string(table + '.`' + name.replace('`', '``') + '`')})"

    def legal_name(self, name: str) -> str:
        return name.replace("${", "_{")

    def string(self, text: str) -> str:
        return super().string(text).replace("${", "$\\{")

    def character(self, code: int) -> str:
        return f"\\u{code:04x}"

    def look_up(self, values: Sequence[float], position: str) -> str:
        return f"element_at(array({', '.join(map(self.number, values))}), {position})"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) NOT LIKE 'string%'"

    def as_exact_text(self, cell: str) -> str:
        return f"CAST({cell} AS STRING COLLATE UTF8_BINARY)"

    def trim(self, text: str, characters: str = " ", side: str = "") -> str:
        if characters == " ":
            return super().trim(text, characters, side)
        return f"TRIM({_SIDES[side]} {self.string(characters)} FROM {text})"

    def in_utc(self, text: str) -> str | None:
        seconds = f"unix_seconds(CAST({text} AS TIMESTAMP))"
        return f"CAST(TIMESTAMP_NTZ '1970-01-01' + make_dt_interval(0, 0, 0, {seconds}) AS STRING)"

    def fail(self, message: str, cell: str) -> str:
        return "raise_" + super().fail(message, cell)

    def stage_columns(self, steps: Sequence[Step], n_stages: int) -> list[str]:
        if n_stages < 5:
            return super().stage_columns(steps, n_stages)
        # The optimiser would merge a chain of sums into one, deep enough to overflow its stack.
        values = indented(",\n".join(step.sql for step in steps))
        return [f"inline(array(struct(\n  {values}\n))) AS ({', '.join(s.name for s in steps)})"]

    def let(self, plan: Plan, steps: Sequence[Step], body: str) -> str | None:
        stage = plan.new_name("stage")
        body = plan.substituted(body, {step.name: f"{stage}.{step.name}" for step in steps})
        fields = indented(",\n".join(super().stage_columns(steps, 1)))
        return indented(f"transform(\narray(struct(\n  {fields}\n)),\n{stage} -> {body}") + "\n)[0]"

    def comment(self, text: str) -> str:
        # A backslash at the end would carry the comment on to the next line.
        return super().comment(text.replace("${", "$ {") + " " * text.endswith("\\"))


DIALECT = Spark()
