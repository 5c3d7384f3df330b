"""SQL that reads a category from a raw cell."""

from collections.abc import Collection

from treegen.emit.sql.cells import Cell
from treegen.emit.sql.formatting import case, packed_case
from treegen.emit.sql.numbers import number
from treegen.ir import Feature, Match
from treegen.ir.cells import is_finite_number
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS


def whole_category(cell: Cell, tells_missing: bool) -> str:
    """A double that equals the category, if the cell is one."""
    feature = cell.feature
    unseen = next(n for n in range(-1, -len(feature.categories) - 2, -1) if n not in feature.codes)
    otherwise = str(unseen) if tells_missing else "NULL"
    value = number(cell, set(feature.categories) <= {0, 1}, otherwise)
    if feature.match is Match.WHOLE:
        return value
    value = cell.staged("number", value, is_text=False)
    if feature.match is Match.FLOORED:
        return f"FLOOR({value})"
    return case([(f"{value} < 0", f"-FLOOR(-{value})")], f"FLOOR({value})")


def boolean_category(cell: Cell, tells_missing: bool) -> str:
    """1 or 0. A word that is neither is -1 if the model `tells_missing` from that, or else NULL."""
    word = f"LOWER({cell.text})"
    arms = [
        (cell.dialect.is_in(word, TRUE_WORDS), "1"),
        (cell.dialect.is_in(word, FALSE_WORDS), "0"),
    ]
    return packed_case([*arms, (cell.is_present(cell.text), "-1")] if tells_missing else arms)


def _has_whole_number(categories: Collection[object]) -> bool:
    """Whether an engine could write a whole number as one of these, such as "4" or "4.0"."""
    return any(is_finite_number(text) and float(text) % 1 == 0 for text in map(str, categories))


def _boolean_words(feature: Feature, tested: Collection[str]) -> list[tuple[str, str]]:
    """For categories such as No and Yes: each boolean's text, and the category as a literal."""
    if _has_whole_number(feature.categories):  # an engine cannot compare numbers to a word
        return []
    found = {}
    for category in map(str, feature.categories):
        for value, words in (("false", FALSE_WORDS), ("true", TRUE_WORDS)):
            if category.isalpha() and category.lower() in words and category.isascii():
                found[value] = category
    return [(value, f"'{word}'") for value, word in sorted(found.items()) if word in tested]


def text_category(cell: Cell, tested: Collection[str], tells_missing: bool) -> str:
    """The text to look up. Unless `tells_missing`, a spelling of missing stays as it is."""
    dialect, feature = cell.dialect, cell.feature
    text = dialect.as_exact_text(cell.sql)
    if feature.padding:
        is_exact = dialect.trim_drops_collation
        text = dialect.trim(dialect.as_text(cell.sql) if is_exact else text, feature.padding)
    if dialect.has_words_for_booleans and (words := _boolean_words(feature, tested)):
        # A loader may have taken the two words for a boolean, which the engine then compares to.
        arms = [(f"{text} = '{value}' AND {cell.sql} = {word}", word) for value, word in words]
        text = packed_case(arms, text)
        text = cell.staged("word", text) if tells_missing else text
    if _has_whole_number(tested):
        # The number 4.0 is the category "4", though the text "4.0" is not.
        text = cell.staged("text", text)
        text = cell.staged("category", case(dialect.digits_arms(cell.sql, text), text))
    return packed_case([(cell.is_present(text), text)]) if tells_missing else text
