"""The go target: one file for Go 1.18 or later, which needs only the standard library."""

from treegen.emit.go.syntax import GO, check_package
from treegen.emit.job import Job
from treegen.emit.procedural.language import in_rows
from treegen.emit.procedural.tables import FIRST_CATEGORY, LANES, MISSING, category_bitsets
from treegen.emit.procedural.typed import RowField, TypedProgram
from treegen.emit.templates import render
from treegen.ir.cells import AMBIGUOUS_DOT


def generate(job: Job) -> str:
    package = "model" if job.options.package is None else job.options.package
    check_package(package)
    model, program = job.model, TypedProgram(job, GO)
    finishing = "".join(program.finishing_lines + program.probability_lines)
    return render(
        "go/model.go.jinja",
        program=program,
        model=model,
        options=job.options,
        reading=program.reading,
        package=package,
        listed=GO.listed,
        features=list(map(GO.literal, model.features)),
        field_lines=_field_lines(program.fields),
        helpers=[name for name in ("ifAtMost", "larger") if f"{name}(" in finishing],
        imports=_imports(program),
        scores_type="float64" if program.is_scalar else f"[{model.n_scores}]float64",
        shares_type=f"[{len(model.classes)}]float64",
        tables=_tables(program) if program.has_tables else None,
        ambiguous_dot=GO.literal(f"^{AMBIGUOUS_DOT}$"),
        codes={"missing": MISSING, "first": FIRST_CATEGORY},
        lanes=LANES,
    )


def _imports(program: TypedProgram) -> list[str]:
    """Go refuses an import that is not used."""
    reading, lines = program.reading, program.finishing_lines + program.probability_lines
    # A line with a quote mark returns a class, whose text may hold anything.
    calls_math = any("math." in line and '"' not in line for line in lines)
    is_needed = {
        "errors": reading.parses_numbers,
        "fmt": program.fields,
        "math": program.fields or program.has_tables or calls_math,
        "reflect": program.fields,
        "regexp": reading.has_dates or reading.needs("formatted"),
        "strconv": reading.has_dates or reading.parses_numbers or reading.has_text,
        "strings": not reading.has_only_text or reading.has_padding,
        "time": reading.has_dates,
    }
    return [package for package in is_needed if is_needed[package]]


def _field_lines(fields: list[RowField]) -> list[str]:
    """In the columns that gofmt would give them."""
    name_width = max((len(field.name) for field in fields), default=0)
    type_width = max((len(field.type) for field in fields), default=0)
    return [
        f"{x.name:{name_width}} {x.type:{type_width}} // {GO.in_comment(x.comment)}" for x in fields
    ]


def _tables(program: TypedProgram) -> dict[str, list[str]]:
    tables = program.tables
    columns = [map(GO.number, program.node_numbers.tolist())]
    columns += [map(str, tables.slot.tolist()), map(str, tables.right.tolist())]
    words: list[str] = []
    if tables.sets:
        first_bits, words = category_bitsets(tables, program.columns)
        columns.append(map(str, first_bits.tolist()))
    return {
        "trees": in_rows([f"{{{a}, {b}, {c}}}" for a, b, c in program.tree_rows], 5),
        "nodes": in_rows([f"{{{', '.join(each)}}}" for each in zip(*columns, strict=True)], 3),
        "leaves": [f"{{{', '.join(map(GO.number, row))}}}," for row in tables.vectors.tolist()],
        "sets": in_rows(words, 8),
    }
