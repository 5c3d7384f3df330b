"""A query as a dbt model."""

import re

from treegen.emit.sql import scripts
from treegen.emit.sql.formatting import QUOTED_NEWLINE
from treegen.emit.sql.limits import check, n_bytes
from treegen.emit.sql.writer import Writer
from treegen.errors import LimitError

_JINJA = re.compile(r"\{(?=[{%#])|\r")


def dbt(writer: Writer) -> str:
    """A model too large for a view is a table. Past that, hooks compute its first parts."""
    dialect, calls = writer.dialect, dict[str, str]()

    def jinja(call: str) -> str:
        """A stand-in that escaping leaves alone, and that no text of the user's can hold."""
        return calls.setdefault(call, f"\udc00{len(calls)}\udc00")

    def escaped(sql: str) -> str:
        sql = _JINJA.sub(lambda found: f"{{{{ {found[0]!a} }}}}", sql)
        for call, stand_in in calls.items():
            sql = sql.replace(stand_in, f"{{{{ {call} }}}}")
        return sql

    def work(number: int) -> str:
        name = f"this.identifier ~ '__treegen_{number}'"
        return jinja(f"this.incorporate(path={{'identifier': {name}}})")

    source = jinja(writer.names.dbt_table) if writer.names.dbt_table else writer.table
    before: list[str] = []
    after: list[str] = []
    try:
        query = writer.query(source)
        text = writer.file("select", query=query)
        is_table = len(text) > (dialect.limits.view_characters or len(text))
        before += dialect.settings(query)
    except LimitError:
        writer.plan, is_table = writer.new_plan(), True
        outputs, spelling = writer.outputs(is_split=True), dialect.tables
        arguments = (writer.queries(), source, work, writer.names.keep, outputs)
        parts = scripts.in_parts(*arguments)
        earlier = scripts.in_parts(*arguments, spelling.selects_into).queries[:-1]
        for number, part in enumerate(earlier, 1):
            check(dialect, n_bytes(part), dialect.limits.bytes, "bytes in one part")
            opening = f"CREATE TABLE {work(number)}{spelling.options} AS\n"
            after.append(f"DROP TABLE IF EXISTS {work(number)}")
            before += [*dialect.settings(part), after[-1]]
            before.append(part if spelling.selects_into else opening + part)
        after += [f"ALTER TABLE {jinja('this')} DROP COLUMN {x}" for x in parts.helpers]
        text = writer.file("select", query=parts.queries[-1])
    hooks = [
        (kind, f"tg_{kind}_{number}", escaped(sql))
        for kind, each in (("pre_hook", before), ("post_hook", after))
        for number, sql in enumerate(each, 1)
    ]
    settings = ["materialized='table'"] * is_table
    for kind in dict.fromkeys(kind for kind, _, _ in hooks):
        settings.append(f"{kind}=[{', '.join(name for k, name, _ in hooks if k == kind)}]")
    blocks = [
        f"{{% set {name} %}}{{% raw %}}{sql}{{% endraw %}}{{% endset %}}\n"
        for _, name, sql in hooks
    ]
    config = [f"{{{{ config({', '.join(settings)}) }}}}\n"] if settings else []
    return "".join([escaped(text), *blocks, *config]).replace(QUOTED_NEWLINE, "\n")
