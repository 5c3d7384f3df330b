"""Options for reading a table."""

from dataclasses import dataclass
from typing import Literal

from treegen.options.group import Names, OptionGroup, option

_CELLS = "Reading cells"


@dataclass(frozen=True)
class ReadOptions(OptionGroup):
    """How the table was saved. These apply to every command that reads one."""

    title = "Reading the table"

    encoding: str | None = option(
        "The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.", "NAME"
    )
    sheet: str | None = option(
        "The sheet of an Excel workbook. Default: the first with a table.", "NAME"
    )
    query: str | None = option("The SELECT to run when the table is a database URL.", "SQL")
    delimiter: str | None = option(
        "The delimiter, if it is not a comma, semicolon, tab or pipe.", "CHAR"
    )
    skip_lines: int | None = option(
        "The lines to skip above the table. Default: detected.", "N", least=0
    )
    header: bool | None = option("Whether the first row holds column names. Default: detected.")
    header_rows: int | None = option("The number of header rows. Default: detected.", "N", least=1)
    row_names: bool | None = option(
        "Whether rows start with a name that the header has no cell for, as R writes them. "
        "Default: detected."
    )
    multiline: bool | None = option(
        "Whether a quoted cell may have several lines. Default: yes, but one that looks like rows "
        "is an error."
    )
    comments: bool | None = option(
        "Whether to skip rows that start with #. Default: yes, but predict keeps those with a "
        "cell that the model reads."
    )
    footer: bool | None = option(
        "Whether to skip footnotes, rows of totals, blank lines that end a single column, and in "
        "predict rows of empty cells. Default: as for --comments."
    )
    missing: Names = option(
        "More words that mean a missing value.", "WORDS", default=(), section=_CELLS
    )
    decimal: Literal[".", ","] | None = option(
        "The decimal mark, '.' or ',', if numbers such as 1,234 are ambiguous.",
        "MARK",
        section=_CELLS,
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        "dmy, mdy or ymd, if dates such as 01/02/2024 are ambiguous.", "ORDER", section=_CELLS
    )
    first_year: int | None = option(
        "The first of the 100 years that two-digit years stand for, such as 1930.",
        "YEAR",
        least=1000,
        most=9900,
        section=_CELLS,
    )
    percent: Literal["points", "fraction"] | None = option(
        "Whether 45% means 45 (points) or 0.45 (fraction), if only the model or only the table "
        "has % signs.",
        "SCALE",
        section=_CELLS,
    )
    units: Names = option(
        "Currencies or units that mean the same, such as '$,USD'.",
        "UNITS",
        default=(),
        section=_CELLS,
    )
    tidy: bool | None = option(
        "Whether a category that is padded or spelled another way, such as 7 for 007, is matched "
        "or else unseen. Default: it is an error.",
        section=_CELLS,
    )


@dataclass(frozen=True)
class ColumnOptions(OptionGroup):
    """What each column is for. These apply only when learning."""

    title = "Label and features"

    label: str | None = option(
        "The column to predict. Default: the one marked with !, or else the last.", "NAME"
    )
    ignore: Names = option("Columns to leave out, such as id,notes.", "NAMES", default=())
    task: Literal["classification", "regression"] | None = option(
        "classification or regression. Default: inferred from the label.", "TASK"
    )
    numeric: Names = option("Columns to read as numbers.", "NAMES", default=())
    symbolic: Names = option("Columns to read as categories.", "NAMES", default=())
    weight: str | None = option("A column of row weights.", "NAME")
    groups: str | None = option(
        "A column such as a customer's id. Rows that share a value are held out together.", "NAME"
    )
    time: str | None = option(
        "A column of dates or numbers. Held-out rows are later than the training rows.", "NAME"
    )
    mimic: object | None = option(
        "Learn to imitate this model on the table's rows, instead of predicting a label.", "MODEL"
    )
    max_rows: int | None = option("Learn from a random sample of this many rows.", "N", least=1)
