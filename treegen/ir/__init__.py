"""The intermediate representation, where front ends and back ends meet."""

from treegen.ir.feature import Feature, Kind, Match, NumberFormat, Symbol
from treegen.ir.model import Combine, Cutoff, Label, Link, Model
from treegen.ir.tree import LEAF, Floats, Ints, SymbolSets, Tree
from treegen.ir.trees import Trees

__all__ = [
    "LEAF",
    "Combine",
    "Cutoff",
    "Feature",
    "Floats",
    "Ints",
    "Kind",
    "Label",
    "Link",
    "Match",
    "Model",
    "NumberFormat",
    "Symbol",
    "SymbolSets",
    "Tree",
    "Trees",
]
