"""What the writer and the reader of the text format agree on. docs/text.md describes it."""

import ast
import re
from collections.abc import Iterable, Sequence

from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS, Category, Feature, Kind, Match
from treegen.ir.model import Label
from treegen.ir.notation import number_text

INDENT = "|   "

ROWS = r"\(\s?(\d[\d,]*+(?:\.\d*+)?(?:e[-+]?\d{1,3})?)(?: rows?)?\s?\)$"
"""The row count that ends a leaf."""

_SYNTAX = re.compile(
    r"^[$|#*:]|[,\[\]]|(?<!\w)['\"]|[ *]:|: |[:*]$| # | #$|(^| )\.\.( |$)"
    rf"|(^| )(or|is) (missing|other)\b| (or|is)$|{ROWS}"
)
_NAME_SYNTAX = re.compile(r"=|[<>!]$")
_QUOTED = re.compile(r"""(?<![^\s=,$:\[])(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")""")
_ESCAPE = re.compile(
    r"""\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[nrt\\'"])"""
)
_HIDDEN = re.compile(r"\0([0-9a-f]*)\0")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0+)?")
_WHOLE_CLASS = re.compile(r"0|-?[1-9][0-9]{0,29}")
_NUMBER_CLASS = re.compile(r"-?(0|[1-9][0-9]{0,29})(\.[0-9]+)?(e[-+][0-9]{2,3})?")


def quoted(value: object) -> str:
    """A category, class or setting: bare, unless it could be taken for part of the format."""
    text = str(value)
    is_tidy = text.isprintable() and text.split(" ") == text.split()
    is_bare = is_tidy and text.count("(") == text.count(")") and not _SYNTAX.search(text)
    return text if is_bare else repr(text)


def quoted_name(name: str) -> str:
    return repr(name) if _NAME_SYNTAX.search(name) else quoted(name)


def hide_quoted(line: str) -> str:
    """Respell quoted text as hex between NULs, so that the line can be cut at any punctuation."""
    if "'" not in line and '"' not in line:
        return line
    return _QUOTED.sub(_hidden, line)


def _hidden(match: re.Match[str]) -> str:
    text = _ESCAPE.sub(lambda escape: ast.literal_eval(f"'{escape[0]}'"), match[0][1:-1])
    return f"\0{text.encode(errors='surrogatepass').hex()}\0"


def unquoted(item: str) -> str | None:
    """The text of one piece of a line from `hide_quoted`. None if it is empty or half quoted."""
    item = item.strip()
    if hidden := _HIDDEN.fullmatch(item):
        return bytes.fromhex(hidden[1]).decode(errors="surrogatepass")
    return None if not item or "\0" in item or item[0] in "'\"" else item


def implied_classes(texts: Sequence[str]) -> list[Label]:
    """Booleans, whole numbers or numbers if all of `texts` are such, or else the texts."""
    if set(texts) <= {"False", "True"}:
        return [text == "True" for text in texts]
    if all(map(_WHOLE_CLASS.fullmatch, texts)):
        return [int(text) for text in texts]
    if all(map(_NUMBER_CLASS.fullmatch, texts)):
        return [float(text) for text in texts]
    return list(texts)


def implied_match(texts: Iterable[str]) -> Match:
    """The type that a column's categories imply, where it has no `# type of` line."""
    words = {text.lower() for text in texts}
    if words and all(map(_WHOLE.fullmatch, words)):
        return Match.WHOLE
    return Match.BOOLEAN if words and words <= {"false", "true"} else Match.TEXT


def typed_category(match: Match, text: str) -> Category | None:
    """What `text` stands for in a column of this type, if anything."""
    if match is Match.TEXT:
        return text
    if match is Match.BOOLEAN:
        return text.lower() in TRUE_WORDS if text.lower() in TRUE_WORDS + FALSE_WORDS else None
    whole = re.fullmatch(r"([-+]?[0-9]{1,16})(\.0*)?", text)
    return int(whole[1]) if whole else None


def usual_feature(name: str, of_type: Kind | Match) -> Feature:
    """A column of which the file gives nothing but the type."""
    if isinstance(of_type, Kind):
        return Feature(name, of_type)
    categories = (False, True) if of_type is Match.BOOLEAN else ()
    return Feature(name, Kind.CATEGORY, categories, of_type, padding=" " * (of_type is Match.TEXT))


def type_of(feature: Feature) -> Kind | Match:
    return feature.match if feature.is_categorical else feature.kind


def details_of(feature: Feature) -> dict[str, tuple[str, ...]]:
    """What each `# DETAIL of COLUMN:` line would list."""
    form = feature.number_format
    return {
        "type": (type_of(feature).value,),
        "symbols": tuple(map(str, feature.categories)),
        "missing": feature.missing,
        "missing range": tuple(map(number_text, feature.missing_range or ())),
        "padding": (feature.padding,),
        "decimal mark": (form.decimal,),
        "thousands mark": (form.thousands,),
        "units": form.units,
        "signs": ("lenient" if form.lenient else "plain",),
        "largest fraction": (number_text(form.largest_fraction),) * form.is_percentage,
        "date format": feature.date_formats,
        "two-digit years": tuple(map(str, feature.short_years)),
        "header": (feature.header,),
    }
