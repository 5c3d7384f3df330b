"""The java target: one class for Java 11 or later, with no dependencies."""

from collections.abc import Iterable

from treegen.emit.java.formula import formula_table
from treegen.emit.java.syntax import JAVA, LARGEST_COMPILED_METHOD, check_names
from treegen.emit.job import Job
from treegen.emit.procedural.tables import FIRST_CATEGORY, LANES, MISSING, UNSEEN, category_bitsets
from treegen.emit.procedural.typed import TypedProgram
from treegen.emit.templates import render
from treegen.errors import LimitError
from treegen.ir.cells import AMBIGUOUS_DOT

_COLUMNS_IN_A_CLASS = 64  # more would make methods too long, and in the end too many constants
_MOST_NAMES_LISTED = 500
_MOST_NUMBERS_IN_TABLES = 8_000_000
_BOXES = {"double": "Double", "int": "Integer", "long": "Long", "boolean": "Boolean"}

Array = tuple[str, str, str, str]
"""Its comment, type, name and value."""


def generate(job: Job) -> str:
    model, name = job.model, job.options.name or "Model"
    check_names(name, job.options.package)
    n_numbers = model.n_nodes * 4 + model.n_leaves * (model.nodes.width - 1)
    if n_numbers > _MOST_NUMBERS_IN_TABLES:
        raise LimitError(
            f"The model has {model.n_nodes:,} nodes, and one Java class holds about "
            f"{model.n_nodes * _MOST_NUMBERS_IN_TABLES // n_numbers:,} such. Train a smaller one."
        )
    program = TypedProgram(job, JAVA)
    fields, n = program.fields, _COLUMNS_IN_A_CLASS
    # These statements have at least as many characters as javac makes bytes of them.
    lengths = (sum(map(len, x)) for x in (program.finishing_lines, program.probability_lines))
    formula = formula_table(model) if max(lengths) >= LARGEST_COMPILED_METHOD else None
    arrays = _tree_arrays(program) if program.has_tables else []
    if formula:
        arrays += [
            _doubles("The formula's constants.", "CONSTANTS", formula.constants),
            _ints(
                "For each step, its operation and the parts that it reads.", "STEPS", formula.steps
            ),
            _ints("The parts that are the outputs.", "OUTPUTS", formula.outputs),
        ]
    return render(
        "java/Model.java.jinja",
        program=program,
        model=model,
        options=job.options,
        reading=program.reading,
        name=name,
        in_comment=JAVA.in_comment,
        imports=_imports(program, has_arrays=bool(arrays)),
        scores_type="double" if program.is_scalar else "double[]",
        features=JAVA.texts(model.features, _MOST_NAMES_LISTED),
        classes=_classes(program),
        box=_BOXES.get(program.result_type, program.result_type),
        groups=[fields[at : at + n] for at in range(0, len(fields), n)],
        formula=formula,
        arrays=arrays,
        has_packed_texts=_has_long_lists(program),
        ambiguous_dot=JAVA.literal(AMBIGUOUS_DOT),
        codes={"unseen": UNSEEN, "missing": MISSING, "first": FIRST_CATEGORY},
        lanes=LANES,
    )


def _imports(program: TypedProgram, has_arrays: bool) -> list[str]:
    reading = program.reading
    is_needed = {
        "math.BigDecimal": reading.has_text,
        "text.Normalizer": reading.is_lenient,
        "time.DateTimeException": reading.has_dates,
        "time.LocalDate": reading.has_dates,
        "time.ZonedDateTime": reading.has_dates,
        "time.temporal.Temporal": reading.has_dates,
        "util.ArrayList": _has_long_lists(program),
        "util.Arrays": has_arrays,
        "util.HashMap": program.has_tables and program.tables.sets,
        "util.List": True,
        "util.Locale": reading.has_dates or reading.has_text or reading.needs("boolean"),
        "util.Map": True,
        "util.Set": program.fields,
        "util.regex.Matcher": reading.has_dates,
        "util.regex.Pattern": not reading.has_only_text,
    }
    return [name for name in is_needed if is_needed[name]]


def _classes(program: TypedProgram) -> str:
    labels = program.classes
    if program.result_type == "long":
        labels = [f"{label}L" for label in program.model.classes]
    return JAVA.arguments("List.of", labels)


def _has_long_lists(program: TypedProgram) -> bool:
    declarations = [*program.reading.constants.values()]
    declarations += [each for field in program.fields for each in field.constants.values()]
    is_packed = any("texts(\n" in value for _, value in declarations)
    return is_packed or len(program.fields) > _MOST_NAMES_LISTED


def _tree_arrays(program: TypedProgram) -> list[Array]:
    tables = program.tables
    roots, steps, scores = zip(*program.tree_rows, strict=True)
    held = "position in LEAVES" if tables.is_wide else "value"
    arrays = [
        _doubles("Where each sum starts.", "START", program.model.start),
        _ints("Each tree's first node. The last is repeated to fill the lanes.", "ROOT", roots),
        _ints("The steps to take in each tree before looking for leaves.", "DEPTH", steps),
        _ints("What each node reads. A leaf reads 0.", "SLOT", tables.slot.tolist()),
        _ints("Each node's right child. A leaf has itself.", "RIGHT", tables.right.tolist()),
        _doubles(f"Each node's threshold, or a leaf's {held}.", "NUMBER", program.node_numbers),
    ]
    if tables.is_wide:
        arrays.append(_doubles("What each distinct leaf adds.", "LEAVES", tables.vectors.ravel()))
    elif not program.is_scalar:
        arrays.append(_ints("The score that each tree adds to.", "SCORE", scores))
    if tables.sets:
        first_bits, words = category_bitsets(tables, program.columns)
        arrays += [
            _ints("Where each node's set of categories starts.", "BIT", first_bits.tolist()),
            _ints("A bit for each code, set if it goes left.", "SETS", words),
        ]
    return arrays


def _ints(comment: str, name: str, values: Iterable[object]) -> Array:
    return comment, "int[]", name, JAVA.numbers("ints", list(map(str, values)))


def _doubles(comment: str, name: str, values: Iterable[float]) -> Array:
    words = [repr(float(x)).removesuffix(".0").replace("inf", "Infinity") for x in values]
    return comment, "double[]", name, JAVA.numbers("doubles", words)
