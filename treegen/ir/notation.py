"""How numbers, dates and row counts are written for people, in rules, text and pictures."""

import math

from treegen.ir.cells import clean_value
from treegen.ir.feature import Feature, Kind
from treegen.ir.tree import Tree


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly `number`."""
    return repr(float(number)).removesuffix(".0")


def threshold_text(feature: Feature, threshold: float) -> str:
    """Exact, and in ISO 8601 for a date or a time."""
    if feature.kind is Kind.NUMBER or math.isinf(threshold):
        return number_text(threshold)
    return str(clean_value(feature, threshold)).replace(" ", "T")


def weight_text(weight: float) -> str:
    """A row count, which sample weights can make fractional."""
    return number_text(round(weight, 2) if weight >= 1 else float(f"{weight:.2g}"))


def counts_rows(tree: Tree) -> bool:
    """False where weights are fractions, as with sample weights or XGBoost's cover."""
    return bool((tree.weight == tree.weight.round()).all())


def size_text(amount: str, *, is_rows: bool) -> str:
    if not is_rows:
        return f"weight {amount}"
    return f"{amount} {'row' if amount == '1' else 'rows'}"
