"""The kinds of SQL that `--form` chooses between."""

from treegen.emit.sql import scripts
from treegen.emit.sql.dbt import dbt
from treegen.emit.sql.functions import function, view_on_function
from treegen.emit.sql.limits import check, n_bytes
from treegen.emit.sql.writer import Writer


def select(writer: Writer) -> str:
    query = writer.query(writer.table)
    return writer.file("select", query=query, settings=writer.dialect.settings(query))


def view(writer: Writer) -> str:
    dialect, name, query = writer.dialect, writer.names.created(), writer.query(writer.table)
    check(dialect, len(query), dialect.limits.view_characters, "characters in a view")
    settings, definition = dialect.settings(query), ""
    if settings and dialect.function and dialect.function.has_variables:
        definition, query, settings = *view_on_function(writer, name), []
    notes = [f"Whoever reads the view must first run: {setting}" for setting in settings]
    if len(name) > (n_parts := dialect.limits.view_name_parts):
        notes.append(f"Run this in the database {name[0]!a}.")
    return writer.file(
        "view",
        *notes,
        function=definition,
        create=dialect.create_view,
        name=writer.names.quoted(name[-n_parts:]),
        query=query,
        settings=settings,
    )


def script(writer: Writer) -> str:
    outputs = writer.outputs(is_split=True)
    statements = scripts.statements(writer.queries(), writer.names, outputs)
    for statement in statements:
        check(writer.dialect, n_bytes(statement), writer.dialect.limits.bytes, "bytes in one part")
    notes = ["Run these statements in order, and stop at the first error."]
    return writer.file("script", *notes, statements=statements, is_one_statement=False)


def expression(writer: Writer) -> str:
    """Several outputs make a select list."""
    columns = writer.cells(writer.dialect.identifier(writer.names.table[-1]))
    outputs = writer.expressions(writer.outputs(columns, share_work=False))
    named = [f"{sql} AS {name}" for name, sql in outputs.items()]
    text = ",\n".join(named if len(outputs) > 1 else outputs.values())
    advice = [f"Run this first: {setting}" for setting in writer.dialect.settings(text)]
    return writer.file("select", *advice, query=text)


FORMS = {form.__name__: form for form in (select, view, script, expression, dbt, function)}
