"""Arrange helper columns and outputs as a query or as one expression."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from treegen.emit.sql.dialects import Dialect, Layout
from treegen.emit.sql.plan import Plan, Step, case, indented, listed
from treegen.emit.templates import render
from treegen.errors import LimitError

ALIAS = "t"
"""What a query calls the table, and each stage that carries the table's columns."""

_INPUTS = "inputs"
_FEWER_COLUMNS = "fewer inputs, classes or trees"
_LONGEST_PLAIN_READING = 120
_MOST_QUICK_SUBQUERIES = 20
_MOST_INLINED_CHARACTERS = 2_000_000
_ITEM = re.compile(r"\b(?!(?:CASE|WHEN|THEN|ELSE|END|AND|OR|IS|NOT|IN)\b)\w[\w.]*")

Stages = Sequence[Sequence[Step]]


def select(
    plan: Plan, dialect: Dialect, source: str, keep: Sequence[str], outputs: dict[str, str]
) -> str:
    """A query for the `keep` columns of `source`, or else all, and for the outputs by name."""
    if has_subquery_per_output(dialect, keep):
        return _with_subqueries(plan, dialect, source, outputs)
    passed = [dialect.column(ALIAS, column) for column in keep] or [f"{ALIAS}.*"]
    stages = _checked_stages(plan, dialect, list(outputs.values()))
    columns = [f"{sql} AS {name}" for name, sql in outputs.items()]
    if dialect.layout is Layout.LATERAL:
        stages, columns = _with_real_names(plan, stages, columns)
        return _query(passed + columns, [source, *_laterals(plan, dialect, stages, False)])
    if stages and not keep and dialect.layout is Layout.RECORD:
        # A bare `t` would mean a column, if the table has one of that name.
        row = Step(plan.new_name("row"), f"{ALIAS}.*::record", False, frozenset(), 0)
        stages, passed = [[*stages[0], row], *stages[1:]], [f"({row.name}).*"]
    elif stages and not keep:
        helpers = [step.name for step in stages[-1]] + _carried(plan, stages, columns)[-1]
        passed = [_all_except(dialect, helpers)]
    return _chain(plan, dialect, stages, passed + columns, source)


def has_subquery_per_output(dialect: Dialect, keep: Sequence[str]) -> bool:
    """If so, outputs share no helper columns, but the last ones may read the first output."""
    return dialect.layout is Layout.SUBQUERY and not keep


def _with_subqueries(plan: Plan, dialect: Dialect, source: str, outputs: dict[str, str]) -> str:
    if plan.steps and len(outputs) > _MOST_QUICK_SUBQUERIES:
        logging.getLogger("treegen").warning(
            "Each of the %d outputs is a subquery of its own in the %s dialect, which is slow. "
            "Pass --keep COLUMNS, or --dialect duckdb or postgres for those engines.",
            *(len(outputs), dialect.name),
        )
    first = f"{ALIAS}.{next(iter(outputs))}"
    inner, outer = [f"{ALIAS}.*"], [f"{ALIAS}.*"]
    for name, sql in outputs.items():
        layer = outer if sql.startswith(f"CASE {first}") else inner
        layer.append(f"{_self_contained(plan, dialect, sql)} AS {name}")
    if len(outer) == 1:
        return _query(inner, [source])
    return _query(outer, [f"(\n  {indented(_query(inner, [source], dialect.fence))}\n) AS {ALIAS}"])


def expression(plan: Plan, dialect: Dialect, sql: str) -> str:
    """`sql` with the helper columns and the checks that it needs, as one expression."""
    whole = _self_contained(plan, dialect, sql)
    if plan.faults:
        return case([(dialect.is_sound(plan.faults), whole)])
    return f"(\n  {indented(sql)}\n)" if whole == sql else whole


def _self_contained(plan: Plan, dialect: Dialect, sql: str) -> str:
    stages = _checked_stages(plan, dialect, [sql])
    if not stages:
        return sql
    if not dialect.has_correlated_subqueries:
        query = _nested(plan, dialect, stages, sql) or _inlined(plan, dialect, stages, sql)
    else:
        stages, columns = _with_real_names(plan, stages, [sql])
        if dialect.layout is Layout.LATERAL:
            query = _query(columns, _laterals(plan, dialect, stages, True))
        else:
            query = _chain(plan, dialect, stages, columns, None)
    return f"(\n  {indented(query)}\n)"


def _with_real_names(plan: Plan, stages: Stages, columns: list[str]) -> tuple[Stages, list[str]]:
    """Where one stage only reads inputs, and stands apart from the table, it keeps their names."""
    if len(stages) != 1 or not all(step.column for step in stages[0]):
        return stages, columns
    real = {step.name: f"{_INPUTS}.{step.column}" for step in stages[0]}
    renamed = [replace(step, name=step.column) for step in stages[0]]
    return [renamed], [plan.substituted(column, real) for column in columns]


def _query(
    columns: Sequence[str],
    sources: Sequence[str],
    fence: str = "",
    ctes: Sequence[tuple[str, str]] = (),
    is_materialized: bool = False,
) -> str:
    return render(
        "sql/query.sql.jinja",
        ctes=[(name, indented(query)) for name, query in ctes],
        columns=[indented(column) for column in columns],
        sources=sources,
        fence=fence,
        is_materialized=is_materialized,
    ).rstrip("\n")


def _chain(
    plan: Plan, dialect: Dialect, stages: Stages, columns: Sequence[str], table: str | None
) -> str:
    """Each stage adds its columns to those before. Without `table`, cells come from outside."""
    alias = ALIAS if table else _INPUTS if len(stages) == 1 else f"{plan.prefix}before"
    sources, ctes = [table] if table else [], []
    later = [*columns, *(step.sql for stage in stages[1:] for step in stage)]
    is_table_read_later = table is not None and any(f"{ALIAS}." in sql for sql in later)
    if is_table_read_later and dialect.layout is not Layout.CHAIN:  # none can be dropped on the way
        _check(dialect, sum(map(len, stages)), dialect.max_columns, "columns", _FEWER_COLUMNS)
    at_hand: list[str] = []
    with_carried = zip(stages, _carried(plan, stages, columns), strict=True)
    for number, (stage, carried) in enumerate(with_carried, 1):
        added = dialect.stage_columns(stage, len(stages))
        if is_table_read_later:
            added += [_all_except(dialect, sorted(set(at_hand) - set(carried)))]
        elif carried:
            added += [listed(carried).strip().replace("\n  ", "\n")]
        at_hand = [step.name for step in stage] + carried
        if number == 1 and len(added[0]) > _LONGEST_PLAIN_READING:
            added[0] = "\n".join([*map(dialect.comment, dialect.reading_notes), added[0]])
        name = f"{plan.prefix}stage{number}"
        ctes.append((name, _query(added, sources, dialect.fence if table else dialect.row_fence)))
        sources = [f"{name} AS {alias}"]
    is_materialized = dialect.materializes_row_stages and not table
    if (
        len(ctes) == 1 and not is_materialized
    ):  # the model reads better ahead of the cleaning of its inputs
        return _query(columns, [f"(\n  {indented(ctes[0][1])}\n) AS {alias}"])
    return _query(columns, sources, ctes=ctes, is_materialized=is_materialized)


def _carried(plan: Plan, stages: Stages, columns: Sequence[str]) -> list[list[str]]:
    """For each stage, the earlier helper columns that are still needed after it."""
    last_use = {name: n for n, stage in enumerate(stages) for step in stage for name in step.uses}
    for column in columns:
        last_use |= dict.fromkeys(plan.pattern.findall(column), len(stages))
    carried: list[list[str]] = [[]]
    for number, stage in enumerate(stages[:-1], 1):
        earlier = carried[-1] + [step.name for step in stage]
        carried.append([name for name in earlier if last_use[name] > number])
    return carried[: len(stages)]


def _all_except(dialect: Dialect, helpers: Sequence[str]) -> str:
    """The table's columns and the helper columns, without these where the dialect can say so."""
    if helpers and dialect.layout is Layout.CHAIN:
        return f"{ALIAS}.* {dialect.except_keyword} ({listed(helpers)})"
    return f"{ALIAS}.*"


def _laterals(plan: Plan, dialect: Dialect, stages: Stages, stands_alone: bool) -> list[str]:
    if len(stages) == 1:
        return [dialect.lateral(stages[0], _INPUTS, stands_alone)]
    return [
        dialect.lateral(stage, f"{plan.prefix}stage{number}", stands_alone and number == 1)
        for number, stage in enumerate(stages, 1)
    ]


def _nested(plan: Plan, dialect: Dialect, stages: Stages, sql: str) -> str | None:
    body: str | None = sql
    for stage in reversed(stages):
        body = body and dialect.let(plan, stage, body)
    return body


def _inlined(plan: Plan, dialect: Dialect, stages: Stages, sql: str) -> str:
    written: dict[str, str] = {}

    def expanded(text: str) -> str:
        size = sum(len(written.get(name, "")) for name in plan.pattern.findall(text))
        if size > _MOST_INLINED_CHARACTERS:
            raise _too_large_to_inline(dialect)
        return plan.substituted(text, written)

    for stage in stages:
        for step in stage:
            written[step.name] = "(" + re.sub(r"\n *", " ", expanded(step.sql)) + ")"
    if sum(step.sql.count("\n+ ") for stage in stages for step in stage) > dialect.max_terms:
        raise _too_large_to_inline(dialect)
    return expanded(sql)


def _too_large_to_inline(dialect: Dialect) -> LimitError:
    return LimitError(
        f"In the {dialect.name} dialect an expression cannot name its parts, and this model is too "
        "large to repeat them. Use --form select or --form view."
    )


def _checked_stages(plan: Plan, dialect: Dialect, outputs: Sequence[str]) -> Stages:
    stages = plan.stages_for(outputs)
    carried = _carried(plan, stages, outputs)
    n_columns = max(
        [len(outputs), *(len(a) + len(b) for a, b in zip(stages, carried, strict=True))]
    )
    _check(dialect, len(stages), dialect.max_stages, "stages", "fewer trees")
    _check(dialect, n_columns, dialect.max_columns, "columns", _FEWER_COLUMNS)
    if dialect.max_expression_items:
        texts = [*outputs, *(step.sql for stage in stages for step in stage)]
        n_items = max(len(_ITEM.findall(text)) for text in texts)
        what, advice = "names and constants in one expression", "smaller trees (--max-leaves)"
        _check(dialect, n_items, dialect.max_expression_items, what, advice)
    return stages


def _check(dialect: Dialect, count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise LimitError(
            f"This model needs {count:,} {what}, and the {dialect.name} dialect has room for "
            f"{limit:,}. Use {advice}."
        )
