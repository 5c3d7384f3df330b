"""The c target: one C99 file that also builds as C++, and allocates nothing."""

from treegen.display import shown
from treegen.emit.c import rows
from treegen.emit.c.syntax import C, c_number, field_namer, in_comment, prefix_of, utf8
from treegen.emit.c.tables import table_parts
from treegen.emit.job import Job
from treegen.emit.procedural.columns import columns_of
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import is_modest
from treegen.emit.procedural.tables import MISSING, UNSEEN
from treegen.emit.templates import render
from treegen.errors import LimitError
from treegen.ir import Model
from treegen.passes.keep_only_classes import node_classes

# Past these, nobody would read the statements, and tables are quicker to build and to run.
MOST_NODES_OF_A_TREE = 512
MOST_NODES_OF_A_FOREST = 256
DEEPEST_STATEMENTS = 60  # C99 promises only 127 nested blocks, and an `else if` counts as two

_LONGEST_PORTABLE_STRING = 4095


def generate(job: Job) -> str:
    model, prefix = job.model, prefix_of(job.options.name)
    namer = field_namer(prefix)
    fields = columns_of(model, namer.names(model.features))
    most_nodes = MOST_NODES_OF_A_TREE if model.is_single_tree else MOST_NODES_OF_A_FOREST
    has_statements = is_modest(model, most_nodes, DEEPEST_STATEMENTS)
    values = rows.clean_values(fields, prefix)
    columns, opening = rows.with_locals(fields, values) if has_statements else (fields, [])
    constants = rows.symbol_constants(fields, prefix) if has_statements else {}
    missing = f"{prefix.upper()}_MISSING"
    program = Program(job, C(constants, missing), columns, has_statements, namer)
    leaves_fill = program.leaves_return and job.options.proba
    return render(
        "c/model.c.jinja",
        program=program,
        model=model,
        options=job.options,
        name=prefix,
        NAME=prefix.upper(),
        header=list(map(in_comment, program.header)),
        listed=program.language.listed,
        result_type=result_type(model),
        class_names=[in_comment(shown(label)) for label in model.classes],
        has_long_strings=_has_long_strings(model),
        field_lines=rows.field_lines(fields),
        codes={"unseen": UNSEEN, "missing": MISSING},
        constants=[list(names.values()) for names in constants.values() if names],
        text_columns=[
            rows.text_column(c, constants.get(c.feature.name) or rows.slot_codes(c), missing)
            for c in fields
            if c.has_text
        ],
        opening=opening,
        leaves_fill=leaves_fill,
        body=_filling_lines(program) if leaves_fill else program.body(),
        tables=None if has_statements else table_parts(program, values, prefix),
    )


def result_type(model: Model) -> str:
    """The C type of a prediction, ready to have a name put after it."""
    first = model.classes[0] if model.classes else 0.0
    if isinstance(first, str):
        if cut_short := [label for label in model.classes if "\0" in str(label)]:
            raise LimitError(f"The class {cut_short[0]!r} holds a NUL, which a C string cannot.")
        return "const char *"
    if isinstance(first, float):
        return "double "
    return "int " if all(abs(int(label)) < 2**31 for label in model.classes) else "long long "


def _filling_lines(program: Program) -> list[str]:
    """A plain tree whose leaves set the probabilities that are not 0, and return their class."""
    tree, positions = program.model.trees[0], node_classes(program.model).tolist()

    def action(leaf: int) -> str:
        shares = enumerate(tree.value[leaf].tolist())
        lines = [f"probabilities[{at}] = {c_number(share)};" for at, share in shares if share]
        return "\n".join([*lines, f"return {program.classes[positions[leaf]]};"])

    return program.writer.doing(tree, action)


def _has_long_strings(model: Model) -> bool:
    texts = [*model.classes, *(text for f in model.inputs for text in (*f.symbols, *f.missing))]
    return any(len(utf8(str(text))) > _LONGEST_PORTABLE_STRING for text in texts)
