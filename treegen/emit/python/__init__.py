"""The python target: a module that needs only the standard library of Python 3.8 or later."""

from treegen.emit.job import Job
from treegen.emit.procedural.columns import columns_of
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import is_modest
from treegen.emit.python.groups import groups_of
from treegen.emit.python.reading import opening_lines, read_call
from treegen.emit.python.syntax import PYTHON, RESERVED
from treegen.emit.python.tables import table_parts
from treegen.emit.templates import render
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS

# CPython needs about 3 KB for each node while it compiles statements, and recurses on `elif`.
MOST_NODES_AS_STATEMENTS = 200_000
DEEPEST_STATEMENTS = 500

_IMPORTS = {
    "text": ["numbers"],
    "formatted": ["re"],
    **{kind: ["datetime as dt", "re"] for kind in ("date", "datetime", "time")},
}


def generate(job: Job) -> str:
    model, namer = job.model, Namer(RESERVED)
    columns = columns_of(model, namer.names(model.features))
    most_nodes = MOST_NODES_AS_STATEMENTS // (2 if job.options.reasons else 1)
    has_statements = is_modest(model, most_nodes, DEEPEST_STATEMENTS)
    program = Program(job, PYTHON, columns, has_statements, namer)
    groups = groups_of(program)
    return render(
        "python/module.py.jinja",
        program=program,
        model=model,
        options=job.options,
        imports=_imports(program),
        **_constants(program),
        listed=PYTHON.listed,
        reads=[read_call(program, column) for column in columns],
        opening=[line for column in columns for line in opening_lines(column)],
        groups=groups,
        body=[] if groups else program.body("(", ")"),
        tables=table_parts(program) if program.has_tables else None,
    )


def _imports(program: Program) -> list[str]:
    modules = {module for name in program.converters for module in _IMPORTS.get(name, ())}
    if program.columns or program.link in ("sigmoid", "softmax", "exp", "softplus"):
        modules.add("math")
    if program.has_tables:
        modules.add("json")
    return sorted(modules)


def _constants(program: Program) -> dict[str, object]:
    literal, listed = PYTHON.literal, PYTHON.listed
    constants = {"FEATURES": listed("(", map(literal, program.model.features), ")", 11)}
    if program.classes:
        constants["CLASSES"] = listed("(", program.classes, ")", 10)
    private = {
        f"_{name}": listed("{", map(literal, texts), "}", 13) if texts else "set()"
        for texts, name in program.missing_sets.items()
    }
    if program.headers:
        private["_HEADERS"] = listed("{", map(": ".join, program.headers), "}", 11)
    if "boolean" in program.converters:
        private["_FALSE_WORDS"] = listed("{", map(literal, FALSE_WORDS), "}")
        private["_TRUE_WORDS"] = listed("{", map(literal, TRUE_WORDS), "}")
    return {"constants": constants, "private_constants": private}
