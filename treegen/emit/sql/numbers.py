"""SQL that reads a number from a raw cell, or fails."""

import math
from collections.abc import Iterable

from treegen.emit.sql.cells import Cell
from treegen.emit.sql.formatting import AND, as_pattern, case, listed, packed_case
from treegen.ir import NumberFormat
from treegen.ir.cells import is_finite_number
from treegen.ir.feature import PERCENT_SIGNS

_MISREAD_NOTE = "/* Some releases of SQLite round these texts to the wrong side of a threshold. */"


def number(cell: Cell, is_flag: bool, other: str | None = None) -> str:
    """A double, which is NULL for a missing cell. Other text fails, or gives `other`."""
    dialect, feature = cell.dialect, cell.feature
    has_missing_number = any(map(is_finite_number, feature.missing))
    is_plain = feature.number_format.is_plain and not has_missing_number
    if cell.is_typed:
        return dialect.without_nan(dialect.typed_number(cell.sql))
    # A column of booleans may be saved as text.
    has_words = is_flag and (other is None or feature.has_flag_codes)
    words = [("'true'", "1"), ("'false'", "0")]

    is_usual = is_plain and not feature.padding
    if is_usual:
        arms = dialect.number_arms(cell.sql, is_flag, is_code=other is not None)
    else:
        digits, conditions = _by_pattern(cell) if dialect.regex_test else _by_hand(cell)
        conditions += [cell.is_present(cell.text)] * has_missing_number
        typed = dialect.typed_flag(cell.sql) if is_flag else dialect.typed_number(cell.sql)
        arms = [(dialect.is_typed(cell.sql), dialect.without_nan(typed))]
        arms += [(AND.join(conditions), dialect.as_double(digits))]
    arms += [(f"LOWER({cell.text}) = {word}", value) for word, value in words if has_words]
    last_resort = dialect.last_resort(cell.sql, cell.plan) if is_usual else None
    if other is not None:
        arms += [cell.stray_arm(last_resort)]
    if other is None:
        arms += [(cell.is_present(cell.text, or_nan=is_usual), last_resort or cell.failure())]
    elif other != "NULL":
        if not set(dialect.nan_texts) <= set(feature.missing):
            arms += [(dialect.is_typed(cell.sql), "NULL")]  # a NaN, whose text would be unseen
        arms += [(cell.is_present(cell.text), other)]
    return packed_case(arms) if is_usual else case(arms)


def without_fractions(cell: Cell, number: str) -> str:
    """`number`, unless it is a percentage that has no sign and so may be a fraction."""
    dialect, form = cell.dialect, cell.feature.number_format
    if not form.largest_fraction:
        return number
    value, text = cell.staged("number", number, is_text=False), dialect.as_text(cell.sql)
    conditions = [f"{value} <> 0 AND ABS({value}) <= {dialect.threshold(form.largest_fraction)}"]
    signs = (sign for sign in PERCENT_SIGNS if sign in form.units)
    conditions += [f"{_replaced(cell, text, sign)} = {text}" for sign in signs]
    problem = f"{cell.name} is in percent, and this may be a fraction: "
    return case([(AND.join(conditions), cell.failure(problem))], value)


def without_misreadings(cell: Cell, number: str, thresholds: Iterable[float]) -> str:
    """`number`, put right where the engine rounds a cell's text across one of the thresholds."""
    dialect = cell.dialect
    if not (doubtful := sorted(filter(dialect.misreads_across, thresholds))):
        return number
    value = cell.staged("number", number, is_text=False)
    sides = [x for threshold in doubtful for x in (threshold, math.nextafter(threshold, math.inf))]
    exact = {dialect.string(repr(x)): dialect.double(x) for x in sides}
    # Each of these is NULL on an engine that reads the text rightly.
    wrong = [f"NULLIF({dialect.as_double(text)}, {right})" for text, right in exact.items()]
    is_wrong = f"{value} IN ({listed(wrong)}){AND}NOT ({dialect.is_typed(cell.sql)})"
    error = cell.failure(f"upgrade SQLite, which may misround this text in {cell.name}: ")
    digits = _without_marks(cell, cell.trimmed(_without_units(cell, dialect.as_text(cell.sql))))
    mended = case(list(exact.items()), error, digits)
    return f"{_MISREAD_NOTE}\n{case([(is_wrong, mended)], value)}"


def _replaced(cell: Cell, text: str, old: str, new: str = "") -> str:
    string = cell.dialect.string
    return text if old == new else f"REPLACE({text}, {string(old)}, {string(new)})"


def _units(form: NumberFormat) -> list[str]:
    """The longest first. Locales with a decimal comma put a no-break space before the unit."""
    spaced = [f"\u00a0{unit}" for unit in form.units if form.decimal == ","]
    return sorted([*form.units, *spaced], key=len, reverse=True)


def _without_units(cell: Cell, text: str) -> str:
    for unit in _units(cell.feature.number_format):
        text = _replaced(cell, text, unit)
    return text


def _without_marks(cell: Cell, text: str) -> str:
    form = cell.feature.number_format
    return _replaced(cell, _replaced(cell, text, form.thousands), form.decimal, ".")


def _takes_either_mark(form: NumberFormat) -> bool:
    """Then "1.5" is read, but "1.500" may be one and a half, or fifteen hundred."""
    return form.decimal == "," and form.thousands != "."


def _by_pattern(cell: Cell) -> tuple[str, list[str]]:
    """The text without its units and marks, and the conditions for that to be the number."""
    dialect, form = cell.dialect, cell.feature.number_format
    text = cell.trimmed(_without_units(cell, dialect.as_text(cell.sql)))
    decimal = "[.,]" if _takes_either_mark(form) else as_pattern(form.decimal)
    body = f"([0-9]+({decimal}[0-9]*)?|{decimal}[0-9]+)([eE][-+]?[0-9]+)?"
    if mark := as_pattern(form.thousands):
        groups = f"[1-9][0-9]{{0,2}}({mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}"
        body = f"({groups}({as_pattern(form.decimal)}[0-9]*)?|{body})"
    pattern = f"[-+]?{body}"
    if units := "|".join(map(as_pattern, _units(form))):
        gap = f"{dialect.space_pattern}*"
        pattern = f"([-+]?({units})?|({units}){gap}[-+]?){body}{gap}({units})?"
    conditions = [dialect.matches(cell.text, pattern)]
    if units:
        conditions += [f"NOT ({dialect.matches(cell.text, f'[-+]?({units}).*[0-9].*({units})')})"]
    if _takes_either_mark(form):
        conditions += [f"NOT ({dialect.matches(text, '[-+]?[1-9][0-9]{0,2}[.][0-9]{3}')})"]
    return _without_marks(cell, text), conditions


def _by_hand(cell: Cell) -> tuple[str, list[str]]:
    """As `_by_pattern`, for an engine that has no regular expressions."""
    dialect, form = cell.dialect, cell.feature.number_format
    if form.is_plain:
        return cell.text, [dialect.is_number(cell.text)]
    whole, conditions = dialect.as_text(cell.sql), []
    bare = _without_units(cell, whole)
    text = cell.staged("text", cell.trimmed(bare))
    if form.units:  # only one goes, from one end: "5 mm" and "5m5" are no numbers of the unit "m"
        lengths = (f"{dialect.length_function}(REPLACE({x}, ' ', ''))" for x in (whole, bare))
        conditions += [f"{' - '.join(lengths)} <= {_longest_unit_in(cell, whole)}"]
        in_one_piece = dialect.concat("'%'", dialect.trim(text, "+-", "L"), "'%'")
        conditions += [f"{whole} LIKE {in_one_piece}"]
    if form.thousands:
        conditions += [_is_grouped(cell, text)]
    if _takes_either_mark(form):
        unsigned = dialect.trim(text, "+-", "L")
        is_clear = AND.join(f"{unsigned} NOT LIKE '{'_' * n}.___'" for n in (1, 2, 3))
        conditions += [f"({unsigned} LIKE '0%' OR {is_clear})"]
    digits = cell.staged("digits", _without_marks(cell, text))
    return digits, [*conditions, dialect.is_number(digits)]


def _longest_unit_in(cell: Cell, text: str) -> str:
    units = _units(cell.feature.number_format)
    longer = [unit for unit in units if len(unit) > len(units[-1])]
    arms = [(f"{_replaced(cell, text, unit)} <> {text}", str(len(unit))) for unit in longer]
    return packed_case(arms, str(len(units[-1]))) if arms else str(len(units[-1]))


def _is_grouped(cell: Cell, text: str) -> str:
    """Whether the thousands marks, if any, part proper groups. "1,5" is not fifteen."""
    dialect, form = cell.dialect, cell.feature.number_format
    marks = str.maketrans({",": form.thousands, ".": form.decimal})

    def like(value: str, pattern: str, negation: str = "") -> str:
        return f"{value} {negation}LIKE {dialect.string(pattern.translate(marks))}"

    unsigned = dialect.trim(text, "+-", "L")
    ended = dialect.concat(text, dialect.string(form.decimal))
    conditions = [like(ended, "%,___.%"), like(dialect.substring(unsigned, 2, 3), "%,%")]
    conditions += [like(unsigned, "0%", "NOT "), like(f"LOWER({text})", "%e%", "NOT ")]
    conditions += [
        like(text, wrong, "NOT ") for wrong in ("%.%,%", "%,_.%", "%,_,%", "%,____,%", "%,,%")
    ]
    return f"({like(text, '%,%', 'NOT ')} OR {AND.join(conditions)})"
