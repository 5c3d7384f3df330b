"""SQL that reads a category from a raw cell."""

from collections.abc import Collection
from itertools import count

from treegen.emit.sql.cells import Cell
from treegen.emit.sql.formatting import AND, case, packed_case
from treegen.emit.sql.numbers import number
from treegen.ir import Match
from treegen.ir.cells import is_finite_number
from treegen.ir.feature import FALSE_WORDS, FLOAT32_SPLITTER, TRUE_WORDS


def whole_category(cell: Cell, tells_missing: bool) -> str:
    """A double that equals the category, if the cell is one."""
    feature, is_flag = cell.feature, set(cell.feature.categories) <= {0, 1}
    if feature.match is Match.WHOLE:
        unseen = next(n for n in count(-1, -1) if n not in feature.codes)
        return number(cell, is_flag, str(unseen) if tells_missing else "NULL")
    value = cell.staged("number", number(cell, is_flag), is_text=False)
    if feature.match is Match.FLOORED:
        # XGBoost rounds to float32 first. No code is past 2^24, where the product could overflow.
        split = f"{value} * {FLOAT32_SPLITTER}"
        rounded = f"FLOOR({split} - ({split} - {value}))"
        return case([(f"{value} BETWEEN 0 AND {2**24}", rounded)], f"FLOOR({value})")
    return case([(f"{value} < 0", f"-FLOOR(-{value})")], f"FLOOR({value})")


def boolean_category(cell: Cell, tells_missing: bool) -> str:
    """1 or 0. A word that is neither is -1 if the model `tells_missing` from that, or else NULL."""
    word = f"LOWER({cell.text})"
    arms = [
        (cell.dialect.is_in(word, TRUE_WORDS), "1"),
        (cell.dialect.is_in(word, FALSE_WORDS), "0"),
        cell.stray_arm(),
    ]
    return packed_case([*arms, (cell.is_present(cell.text), "-1")] if tells_missing else arms)


def _has_whole_number(categories: Collection[object]) -> bool:
    """Whether an engine could write a whole number as one of these, such as "4" or "4.0"."""
    return any(is_finite_number(text) and float(text) % 1 == 0 for text in map(str, categories))


def _boolean_arms(cell: Cell, text: str, tested: Collection[str]) -> list[tuple[str, str]]:
    """For categories such as No and Yes, which a loader may have taken for booleans."""
    dialect, feature, arms = cell.dialect, cell.feature, []
    # An engine cannot compare a column of numbers with a word.
    compares = dialect.compares_booleans_to_words and not _has_whole_number(feature.categories)
    for value, word in zip(("false", "true"), feature.boolean_texts, strict=True):
        if dialect.has_booleans and word in tested and word != value:
            is_boolean = f"{cell.sql} = '{word}'" if compares else dialect.is_typed(cell.sql)
            arms.append((f"{text} = '{value}' AND {is_boolean}", f"'{word}'"))
    return arms


def text_category(cell: Cell, tested: Collection[str], tells_missing: bool) -> str:
    """The text to look up. Unless `tells_missing`, a spelling of missing stays as it is."""
    dialect, feature = cell.dialect, cell.feature
    text = dialect.as_exact_text(cell.sql)
    if feature.padding:
        is_exact = dialect.trim_drops_collation
        text = dialect.trim_exactly(
            dialect.as_text(cell.sql) if is_exact else text, feature.padding
        )
    if arms := _boolean_arms(cell, text, tested):
        text = packed_case(arms, text)
        text = cell.staged("word", text) if tells_missing else text
    may_be_padded = dialect.has_zerofill and any(map(is_finite_number, tested))
    if (may_be_padded or _has_whole_number(tested)) and not cell.was_made_text:
        # The number 4.0 is the category "4", though the text "4.0" is not.
        text = cell.staged("text", text)
        text = cell.staged("category", case(dialect.digits_arms(cell.sql, text), text))
    arms = [(cell.is_present(text), text)] if tells_missing else []
    refusals = _made_text_arms if cell.was_made_text else _lost_zeros_arms
    if errors := refusals(cell, text, tested):
        return case([*errors, *arms], "NULL" if tells_missing else text)
    return packed_case(arms) if arms else text


def _lost_zeros_arms(cell: Cell, text: str, tested: Collection[str]) -> list[tuple[str, str]]:
    """Refuses the number 7, which may be the category 007."""
    dialect = cell.dialect
    if not (lost := cell.feature.refused_numbers(tested)):
        return []
    error = cell.failure(f"{cell.name} must be text, since a number drops its zeros: ")
    is_lost = AND.join([dialect.is_in(text, lost), dialect.is_typed(cell.sql)])
    return [(is_lost, dialect.as_text(error))]


def _made_text_arms(cell: Cell, text: str, tested: Collection[str]) -> list[tuple[str, str]]:
    """Refuses an unseen text that would be a category, or an error, if it had been a number."""
    dialect, feature = cell.dialect, cell.feature
    numbers = sorted({*filter(is_finite_number, tested), *feature.refused_numbers(tested)})
    if not numbers:
        return []
    known = [x for x in map(str, feature.categories) if is_finite_number(x)]
    doubts = [
        dialect.is_in(dialect.plain_number(text), numbers),
        dialect.is_in(text, known, negated=True),
    ]
    error = cell.failure(f"{cell.name} may be a number that stands for another category: ")
    return [(AND.join(doubts), dialect.as_text(error))]
