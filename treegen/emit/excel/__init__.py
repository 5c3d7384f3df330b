"""The excel target: a workbook whose formulas score the rows that people type, with no macros."""

import io
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

from treegen.emit.excel.formulas import Formulas
from treegen.emit.excel.sheet import LONGEST_FORMULA, MOST_COLUMNS, MOST_ROWS, ROW, checked, number
from treegen.emit.header import header_lines
from treegen.emit.job import Job
from treegen.emit.templates import render
from treegen.errors import LimitError, import_extra
from treegen.ir import Feature, Kind, Model

# Every row has its own copy of every formula.
_MOST_NODES = 100_000
_MOST_ROWS_READY, _LEAST_ROWS_READY = 1_000, 10
_CHARACTERS_IN_READY_ROWS = 4_000_000
_MOST_UNUSED_COLUMNS = 200

_CELL_FORMATS = {
    Kind.DATE: "yyyy-mm-dd",
    Kind.DATETIME: "yyyy-mm-dd hh:mm:ss",
    Kind.TIME: "hh:mm:ss",
}
_INPUT, _UNUSED, _OUTPUT, _WORKING = "#DDEBF7", "#F2F2F2", "#FFE699", "#D9D9D9"


def input_columns(job: Job) -> Sequence[Feature]:
    """Those that the model does not read are there too, so that whole rows can be pasted."""
    n_unused = len(job.original.inputs) - len(job.model.inputs)
    return (job.original if n_unused <= _MOST_UNUSED_COLUMNS else job.model).inputs


def generate(job: Job) -> bytes:
    xlsxwriter = import_extra("xlsxwriter", "excel", "Writing a workbook")
    model, inputs = job.model, input_columns(job)
    if model.n_nodes > _MOST_NODES:
        _refuse(model, model.n_nodes, _MOST_NODES, "nodes")
    formulas = Formulas(model, [feature.name for feature in inputs], job.options.proba)
    sheet = formulas.sheet
    lengths = [len(text) + 6 * text.count(ROW) for _, text in formulas.outputs + sheet.helpers]
    for needed, most, what in (
        (sheet.first_helper + len(sheet.helpers), MOST_COLUMNS, "columns"),
        (len(sheet.listed), MOST_ROWS, "listed values"),
        (max(lengths), LONGEST_FORMULA, "characters in one formula"),
    ):
        if needed > most:
            _refuse(model, needed, most, what)
    room = int(float(f"{_CHARACTERS_IN_READY_ROWS / sum(lengths):.1g}"))
    n_rows = min(max(room, _LEAST_ROWS_READY), _MOST_ROWS_READY)

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        # A fixed date gives the same bytes on every run.
        book.set_properties({"created": datetime(2000, 1, 1)})
        _write_rows(book, job, formulas, n_rows)
        about = render(
            "excel/about.txt.jinja",
            header=header_lines(job.original, model.inputs, job.options),
            n_rows=f"{n_rows:,}",
            has_unused=len(inputs) > len(model.inputs),
            has_percentages=any(each.number_format.is_percentage for each in model.inputs),
            has_helpers=bool(sheet.helpers),
        )
        _write_list(book.add_worksheet("About"), about.splitlines())
        _write_list(book.add_worksheet("Lists"), sheet.listed)
    return file.getvalue()


def _refuse(model: Model, needed: int, most: int, what: str) -> NoReturn:
    share = 0.9 * most / needed
    n_trees = len(model.trees) * share
    trees = f"about {int(n_trees):,} trees like these, or " if n_trees > 1 else ""
    raise LimitError(
        f"As a workbook, this model needs {needed:,} {what}, and the limit is {most:,}. What fits "
        f"is {trees}about {int(model.n_nodes * share):,} nodes. --max-nodes learns such a model, "
        "and with --mimic it imitates this one."
    )


def _write_rows(book: Any, job: Job, formulas: Formulas, n_rows: int) -> None:
    page, used = book.add_worksheet("Predict"), set(job.model.features)
    page.freeze_panes(1, 0)

    def start_column(at: int, heading: str, colour: str, cells: str = "General") -> None:
        style = book.add_format({"bold": True, "bg_color": colour, "bottom": 1})
        page.write_string(0, at, checked(heading), style)
        width = min(max(len(heading), len(cells), 10) + 3, 40)
        page.set_column(at, at, width, book.add_format({"num_format": cells}))

    inputs = input_columns(job)
    for at, feature in enumerate(inputs):
        # In a column formatted as text, 007 and 1/2 stay as they are typed.
        cells = "@" if feature.has_text else _CELL_FORMATS.get(feature.kind, "General")
        cells = "0.00%" if feature.number_format.is_percentage else cells
        start_column(at, feature.name, _INPUT if feature.name in used else _UNUSED, cells)
    for first, columns, colour in (
        (len(inputs), formulas.outputs, _OUTPUT),
        (formulas.sheet.first_helper, formulas.sheet.helpers, _WORKING),
    ):
        for at, (heading, formula) in enumerate(columns, first):
            start_column(at, heading, colour)
            for row in range(1, n_rows + 1):
                page.write_formula(row, at, f"={formula.replace(ROW, str(row + 1))}", None, "")


def _write_list(page: Any, items: Sequence[str | float]) -> None:
    page.set_column(0, 0, 100)
    for row, item in enumerate(items):
        if isinstance(item, str):
            page.write_string(row, 0, checked(item))
        elif float(f"{item:.16g}") == item:
            page.write_number(row, 0, item)
        else:  # XlsxWriter would drop its 17th digit
            page.write_formula(row, 0, f"={number(item)}", None, item)
