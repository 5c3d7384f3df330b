"""What each column is for, by the options and the header's sigils."""

from collections.abc import Iterable
from dataclasses import dataclass

from treegen.errors import OptionError, TableError, suggest
from treegen.options.tables import ColumnOptions
from treegen.table.raw.names import Heading, NameIndex, is_unnamed_index, listed, unnamed
from treegen.table.raw.rows import Rows

KEEP_INDEX = "To make a column of it, call reset_index() on the data frame."


@dataclass(frozen=True)
class Roles:
    label: Heading
    why_label: str
    """Empty if the user named it."""
    weight: Heading | None
    groups: Heading | None
    time: Heading | None
    features: list[Heading]
    skipped: list[Heading]
    """By their sigils."""
    numeric: set[Heading]
    categorical: set[Heading]
    has_sigils: bool


def assign_roles(rows: Rows, options: ColumnOptions) -> Roles:
    index = NameIndex(rows.names)
    headings = index.headings

    def find(names: Iterable[str], option: str) -> set[Heading]:
        return {headings[at] for at in find_columns(rows, index, names, option)}

    ignored = find(options.ignore, "--ignore")
    numeric, categorical = find(options.numeric, "--numeric"), find(options.symbolic, "--symbolic")
    for heading in numeric & categorical:
        raise OptionError(f"Column {heading.name!r} cannot be both --numeric and --symbolic.")
    weight, groups, time = (
        None if name is None else find([name], f"--{option}").pop()
        for option, name in (
            ("weight", options.weight),
            ("groups", options.groups),
            ("time", options.time),
        )
    )
    others = [each for each in headings if each not in ignored and each not in (weight, groups)]
    # The index of a pandas frame comes first in CSV, but last in Parquet.
    others.sort(key=lambda each: rows.header[each.position] not in rows.index_names)
    if options.label is None:
        label, why = _default_label([each for each in others if each != time], rows)
    else:
        label, why = find([options.label], "--label").pop(), ""
    taken = {weight: "--weight", groups: "--groups", time: "--time"}
    if option := "--ignore" if label in ignored else taken.get(label):
        raise OptionError(f"Column {label.name!r} is the label, so it cannot be given to {option}.")
    others.remove(label)
    features = [heading for heading in others if not heading.is_skipped]
    skipped = [heading for heading in others if heading.is_skipped]
    has_sigils = any(heading.sigils for heading in headings)
    return Roles(
        label, why, weight, groups, time, features, skipped, numeric, categorical, has_sigils
    )


def find_columns(rows: Rows, index: NameIndex, names: Iterable[str], option: str) -> list[int]:
    positions = []
    for name in names:
        position = index.find(name)
        if position is None and name.isdecimal() and len(name) < 9:
            position = index.find(unnamed(int(name) - 1))
        if position is None:
            raise TableError(
                f"{rows.source} has no column {name!r} for {option}. {nearest(name, rows, index)}"
            )
        positions.append(position)
    return positions


def nearest(name: str, rows: Rows, index: NameIndex) -> str:
    """A sentence on what the user may have meant by a name that is not there."""
    if name in rows.index_names:
        return f"That is its index. {KEEP_INDEX}"
    if rows.separator and not rows.has_header:
        last = unnamed(len(rows.header) - 1)
        return f"It seems to have no header (see --header), so they are 'column 1' to {last!r}."
    if rows.separator and len(rows.header) == 1:
        return f"Its one column is {rows.names[0][:80]!r}. {delimiter_advice(rows)}"
    return suggest(name, (heading.name[:200] for heading in index.headings))


def delimiter_advice(rows: Rows) -> str:
    """For a text file that came out as one column."""
    cells = [rows.header[0], *rows.spelled(0).texts[:5]]
    if any("  " in cell for cell in cells):
        return "If it is aligned with runs of spaces, save it with commas or tabs."
    if any(mark in cells[0] for mark in ",;"):
        return "If each line is in quotes, remove them."
    return f"If it has more columns, give --delimiter{' space' * (' ' in cells[-1])}."


def _default_label(headings: list[Heading], rows: Rows) -> tuple[Heading, str]:
    marked = [heading for heading in headings if "!" in heading.sigils]
    if len(marked) > 1:
        names = listed([heading.name for heading in marked])
        raise TableError(f"The header marks several labels with !: {names}. Give --label.")
    if marked:
        return marked[0], "the column marked with !"
    if goals := [heading for heading in headings if heading.is_goal]:
        return goals[-1], "the last goal column" if len(goals) > 1 else "the goal column"
    usable = [heading for heading in headings if "?" not in heading.sigils]
    # Notes beside a table have no name, and pandas puts its index last in a Parquet file.
    named = [
        heading
        for heading in usable
        if rows.header[heading.position].strip() and not is_unnamed_index(heading.name)
    ]
    if not usable:
        raise TableError(f"{rows.source} has no column left to predict. See --label and --ignore.")
    return (named or usable)[-1], "the last column"
