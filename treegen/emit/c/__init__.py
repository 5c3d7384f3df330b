"""The c target: one C99 file that also builds as C++, and allocates nothing."""

from collections.abc import Sequence
from textwrap import indent

from treegen.display import shown
from treegen.emit.c import rows
from treegen.emit.c.memory import memory_of
from treegen.emit.c.syntax import C, c_number, utf8
from treegen.emit.c.tables import table_parts
from treegen.emit.job import Job
from treegen.emit.procedural.columns import Parameter, ValueType
from treegen.emit.procedural.program import Program
from treegen.emit.procedural.statements import leaves_of
from treegen.emit.procedural.tables import MISSING, UNSEEN
from treegen.emit.templates import render
from treegen.errors import LimitError
from treegen.ir import Model
from treegen.passes.leaves import node_classes

_LONGEST_PORTABLE_STRING = 4095


def generate(job: Job) -> str:
    model, language = job.model, C(job.options.name)
    program = Program(job, language)
    values = rows.clean_values(program.columns, language.prefix)
    columns, opening = rows.with_locals(program.columns, values)
    texts = [column for column in program.columns if column.has_text]
    leaves_fill = program.leaves_return and job.options.proba
    tables = table_parts(program, values, language.prefix) if program.has_tables else None
    return render(
        "c/model.c.jinja",
        program=program,
        model=model,
        options=job.options,
        name=language.prefix,
        NAME=language.prefix.upper(),
        listed=language.listed,
        result_type=result_type(model),
        **_signatures(job, language.prefix),
        class_names=[C.in_comment(shown(label)) for label in model.classes],
        has_long_strings=_has_long_strings(model),
        field_lines=rows.field_lines(program.columns),
        missing_row=rows.missing_row(language, program.columns),
        codes={"unseen": UNSEEN, "missing": MISSING},
        constants=rows.constants(language, texts) if program.has_statements else {},
        text_columns=list(map(rows.text_column, texts)),
        opening=opening,
        finishing=_finishing_lines(program, language.prefix),
        leaves_fill=leaves_fill,
        body=_filling_lines(program, columns) if leaves_fill else program.body(columns),
        tables=tables,
        memory=memory_of(program, tables),
    )


def result_type(model: Model) -> str:
    """The C type of a prediction, ready to have a name put after it."""
    if cut_short := [label for label in model.classes if "\0" in str(label)]:
        raise LimitError(f"The class {cut_short[0]!r} holds a NUL, which a C string cannot.")
    return C.type_names[ValueType.of_labels(model.classes)]


def _signatures(job: Job, name: str) -> dict[str, str]:
    result, extra = result_type(job.model), ", double *probabilities" * job.options.proba
    rows = f"const {name}_row *rows, size_t n_rows"
    return {
        "proba_parameter": extra,
        "predict": f"{result}{name}_predict(const {name}_row *row{extra})",
        "predict_batch": f"void {name}_predict_batch({rows}, {result}*predictions{extra})",
    }


def _finishing_lines(program: Program, prefix: str) -> list[str]:
    """The body of the function that takes `sums`."""
    model, lines = program.model, []
    scores = [f"sums[{at}]" for at in range(model.n_scores)]
    if model.divisor > 1:
        scores = [f"({program.divided(each)})" for each in scores]
    finisher = program.finisher_of(scores)
    if not model.classes:
        return finisher.returning_outputs()
    if program.options.proba:
        block, shares = finisher.outputs()
        block += [f"probabilities[{at}] = {share};" for at, share in enumerate(shares)]
        lines = ["if (probabilities) {", indent("\n".join(block), C.indent), "}"]
    if len(model.classes) > 2 and model.cutoff is None:
        declarations, values = finisher.decision_values()
        choice = render(
            "c/largest.c.jinja",
            name=prefix,
            result_type=result_type(model),
            classes=program.language.listed("{", program.classes, "}", 44),
            values=program.language.listed("{", values, "}", 34),
            n_classes=len(values),
        )
        return [*lines, *declarations, choice.rstrip()]
    return ["(void)sums;"] * (len(model.classes) == 1) + lines + finisher.returning_class()


def _filling_lines(program: Program, columns: Sequence[Parameter]) -> list[str]:
    """A plain tree whose leaves set the probabilities that are not 0, and return their class."""
    tree, positions = program.model.trees[0], node_classes(program.model).tolist()

    def action(leaf: int) -> str:
        shares = enumerate(tree.value[leaf].tolist())
        lines = [f"probabilities[{at}] = {c_number(share)};" for at, share in shares if share]
        return "\n".join([*lines, f"return {program.classes[positions[leaf]]};"])

    return program.writer(columns).doing(tree, {at: action(at) for at in leaves_of(tree)})


def _has_long_strings(model: Model) -> bool:
    texts = [*model.classes, *(text for f in model.inputs for text in (*f.categories, *f.missing))]
    return any(len(utf8(str(text))) > _LONGEST_PORTABLE_STRING for text in texts)
