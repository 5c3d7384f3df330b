"""Cut a query into statements that each fit the engine, and publish their result safely."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from treegen.emit.sql.formatting import bracketed, case
from treegen.emit.sql.limits import Load, n_bytes
from treegen.emit.sql.names import Names
from treegen.emit.sql.plan import Role, Step, in_stages, reference
from treegen.emit.sql.queries import ALIAS, Queries, outputs_share_work
from treegen.errors import OptionError

_PLACEHOLDER = "not yet scored by treegen"
_NOT_OURS = "the scored table is not as treegen left it, so rename or drop it. Its rows: "
_REFERRED_TO = "a foreign key refers to the scored table, so give another --name. Its rows: "


@dataclass(frozen=True)
class Parts:
    """Queries that each read the table of the one before. Only the last gives the outputs."""

    queries: list[str]
    helpers: list[str]
    """The columns that must still be dropped from the last one's table."""


def in_parts(
    whole: Queries,
    table: str,
    work_table: Callable[[int], str],
    keep: Sequence[str],
    outputs: Mapping[str, str],
    selects_into: bool = False,
) -> Parts:
    plan, dialect = whole.plan, whole.dialect
    steps = plan.needed_by(outputs.values())
    stored: dict[str, str] = {}
    columns: list[str] = []
    queries: list[str] = []

    def write(source: str, kept: Sequence[str], selected: Mapping[str, str]) -> str:
        into = work_table(len(queries) + 1) if selects_into else ""
        part = Queries(plan, dialect, dict(stored), whole.repeats_cleaning and not stored, into)
        queries.append(part.select(source, kept, selected))
        return work_table(len(queries))

    def fits(expressions: Sequence[str]) -> bool:
        needed = [step for step in plan.needed_by(expressions, stored) if step.name not in stored]
        texts, limits = [*(step.sql for step in needed), *expressions], dialect.limits
        if sum(map(n_bytes, texts)) > limits.script_bytes or len(needed) > limits.columns // 2:
            return False
        if len(in_stages(needed)) > limits.stages // 2:
            return False
        load = Load(plan, dialect)
        most = limits.expression_items
        return not most or all(load.n_items(sql, stored) <= most for sql in texts)

    def first_fit(results: Sequence[Step], count: int) -> bool:
        return fits([reference(step.name) for step in results[:count]])

    # Outputs that are subqueries would each repeat the sums, so those are stored first.
    is_repeated = len(outputs) > 1 and not outputs_share_work(dialect, keep)
    waiting = [step for step in steps if step.role is Role.RESULT]
    while waiting and not (fits(list(outputs.values())) and not is_repeated):
        n_taken = _most_that_fit(len(waiting), partial(first_fit, waiting))
        taken, waiting = waiting[:n_taken], waiting[n_taken:]
        later = plan.needed_by(outputs.values(), {*stored, *(step.name for step in taken)})
        wanted = {step.name for step in later}
        names = {step.name: f"{step.name}_stored" for step in taken if step.name in wanted}
        if names:
            table = write(table, (), {column: reference(name) for name, column in names.items()})
        stored |= {name: f"{ALIAS}.{column}" for name, column in names.items()}
        columns += names.values()
    table = write(table, keep, outputs)
    if keep or not columns:
        return Parts(queries, [])
    if without := dialect.tables.without:
        queries.append(without.format(table=table, columns=", ".join(columns)))
        return Parts(queries, [])
    return Parts(queries, columns)


def _most_that_fit(n_items: int, fits: Callable[[int], bool]) -> int:
    """At least one, which the limits on the finished statement then judge."""
    low, high = 1, n_items
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def statements(whole: Queries, names: Names, outputs: Mapping[str, str]) -> list[str]:
    dialect, spelling, target = whole.dialect, whole.dialect.tables, names.created()
    digest = hashlib.sha256(ascii(target).encode()).hexdigest()[:8]

    def work(ending: int | str) -> str:
        return names.quoted(names.beside(target, f"_tg{digest}_{ending}"))

    source = names.quoted(names.table)
    if source.lower() == names.quoted(target).lower():
        raise OptionError("The script would replace the table that it scores. Give another --name.")
    parts = in_parts(whole, source, work, names.keep, outputs, spelling.selects_into)
    tables = [work(number + 1) for number in range(len(parts.queries))]
    new, checked, old, spare = tables[-1], work("checked"), work("old"), work("spare")
    result, copy = names.quoted(target), work("copy")
    drops = [f"DROP TABLE IF EXISTS {table}" for table in [*tables, checked, spare, old]]

    def create(table: str, columns: str, rest: str = "", if_absent: bool = False) -> str:
        if spelling.selects_into:
            guard = f"IF OBJECT_ID({dialect.string(table)}) IS NULL " * if_absent
            return f"{guard}SELECT {columns} INTO {table}{rest}"
        name = "IF NOT EXISTS " * if_absent + table
        return f"CREATE TABLE {name}{spelling.options} AS\nSELECT {columns}{rest}"

    scoring = []
    for at, (table, query) in enumerate(zip(tables, parts.queries, strict=True)):
        opening = "" if spelling.selects_into else f"CREATE TABLE {table}{spelling.options} AS\n"
        scoring += [_noted(f"Part {at + 1} of {len(tables)}.", opening + query)]
        scoring += [f"DROP TABLE {tables[at - 1]}"] if at else []
    scoring += [f"ALTER TABLE {new} DROP COLUMN {column}" for column in parts.helpers]
    if settings := dialect.settings("".join(parts.queries), is_script=True):
        scoring = ["BEGIN", *settings, *scoring, "COMMIT"]

    def rows(table: str) -> str:
        return f"SELECT {spelling.row} FROM {table} AS t"

    def count(source: str, alias: str) -> str:
        return f"(SELECT COUNT(*) AS n FROM {source} AS t) AS {alias}"

    def only_in(table: str, other: str) -> str:
        return bracketed(f"{rows(table)}\n{spelling.minus}\n{rows(other)}")

    sources = {"found": result, "copied": copy, "scored": new}
    sources |= {"added": only_in(result, copy), "lost": only_in(copy, result)}
    counts = "\nCROSS JOIN ".join(count(source, alias) for alias, source in sources.items())
    arms = [("found.n = copied.n AND added.n = 0 AND lost.n = 0", "1")]
    if is_referred_to := dialect.is_referred_to(target[-1]):
        arms.insert(0, (is_referred_to, dialect.fail(_REFERRED_TO, "found.n", None)))
    verdict = case(arms, dialect.fail(_NOT_OURS, "found.n", None))
    checking = [
        _noted(
            "Each run keeps a copy of its result. A table that differs from it stays as it is.",
            create(copy, f"'{_PLACEHOLDER}' AS {next(iter(outputs))}", if_absent=True),
        ),
        create(result, "*", f" FROM {copy}", if_absent=True),
        create(checked, f"{verdict} AS ok", f"\nFROM {counts}"),
    ]
    fresh = f"SELECT * FROM {new} WHERE EXISTS (SELECT * FROM {checked} WHERE ok = 1)"
    values = {"result": result, "copy": copy, "new": new, "old": old, "spare": spare}
    values |= {"checked": checked, "fresh": fresh, "options": spelling.options}
    publishing = [statement.format(**values) for statement in spelling.publish]
    publishing[0] = _noted("Only now does the last result give way.", publishing[0])
    clearing = [_noted("Work tables that a failed run may have left.", drops[0]), *drops[1:]]
    return [*clearing, *scoring, *checking, *publishing, *drops[-4:]]


def _noted(note: str, statement: str) -> str:
    return f"\n-- {note}\n{statement}"
