"""The javascript target: one ES module for Node and browsers."""

import numpy as np

from treegen.emit.javascript.reading import cell_type, opening_lines, patterns, read_call
from treegen.emit.javascript.syntax import JAVASCRIPT, RESERVED, safe_in_html
from treegen.emit.javascript.tables import table_parts
from treegen.emit.job import Job
from treegen.emit.procedural.columns import columns_of
from treegen.emit.procedural.groups import Group, grouped
from treegen.emit.procedural.names import Namer
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import is_modest, statement_size
from treegen.emit.templates import render
from treegen.ir import Model, Tree
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS

# V8 does not optimise a function with more than about 60 KB of bytecode.
MOST_NODES_OF_A_FUNCTION = 3_000
NODES_OF_A_GROUP = 1_000
# Past this, tables are as fast, and much quicker to warm up.
MOST_NODES_AS_STATEMENTS = 15_000
DEEPEST_STATEMENTS = 500
MOST_SYMBOLS_SEARCHED = 200  # a statement tries them one by one


def generate(job: Job) -> str:
    model, namer = job.model, Namer(RESERVED)
    columns = columns_of(model, namer.names(model.features))
    has_statements = is_modest(model, MOST_NODES_AS_STATEMENTS, DEEPEST_STATEMENTS)
    has_statements = has_statements and all(map(_fits_a_function, model.trees))
    program = Program(job, JAVASCRIPT, columns, has_statements, namer)
    groups = _groups(program)
    return render(
        "javascript/module.js.jinja",
        program=program,
        model=model,
        options=job.options,
        header=list(map(safe_in_html, program.header)),
        listed=JAVASCRIPT.listed,
        features=list(map(JAVASCRIPT.literal, model.features)),
        fields=[(_in_comment(f.name), cell_type(f)) for f in model.inputs],
        result_type=_result_type(model),
        constants=_constants(program),
        reads=[read_call(program, position) for position in range(len(columns))],
        opening=[line for column in columns for line in opening_lines(column)],
        groups=[(group, group.lines(program, program.writer)) for group in groups],
        body=[] if groups else program.body("[", "]"),
        tables=table_parts(program) if program.has_tables else None,
    )


def _fits_a_function(tree: Tree) -> bool:
    longest_list = np.diff(tree.left_symbols.starts).max()
    return tree.n_nodes <= MOST_NODES_OF_A_FUNCTION and longest_list <= MOST_SYMBOLS_SEARCHED


def _groups(program: Program) -> list[Group]:
    if not program.has_statements or program.model.is_single_tree:
        return []
    starts, size = [0], 0
    for position, tree in enumerate(program.model.trees):
        if size >= NODES_OF_A_GROUP:
            starts.append(position)
            size = 0
        size += statement_size(tree)
    return grouped(program, starts) if len(starts) > 1 else []


def _in_comment(name: str) -> str:
    """A string literal that neither ends a JSDoc comment nor starts a tag in it."""
    return JAVASCRIPT.literal(name).replace("*/", "*\\/").replace("@", "\\x40")


def _result_type(model: Model) -> str:
    first = model.classes[0] if model.classes else 0.0
    if isinstance(first, str | bool):
        return "string" if isinstance(first, str) else "boolean"
    has_big = any(JAVASCRIPT.literal(label).endswith("n") for label in model.classes)
    return "number | bigint" if has_big else "number"


def _constants(program: Program) -> dict[str, str]:
    literal, listed = JAVASCRIPT.literal, JAVASCRIPT.listed
    sets = {name: texts for texts, name in program.missing_sets.items()}
    if "boolean" in program.converters:
        sets |= {"FALSE_WORDS": FALSE_WORDS, "TRUE_WORDS": TRUE_WORDS}
    constants = {name: listed("new Set([", map(literal, sets[name]), "])", 22) for name in sets}
    if program.headers:
        pairs = (f"[{name}, {header}]" for name, header in program.headers)
        constants["HEADERS"] = listed("new Map([", pairs, "])", 17)
    return constants | patterns(program)
