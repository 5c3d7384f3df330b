"""Turn other libraries' models into the IR.

A reader per library gives an `Ensemble`: the trees in that library's own terms, and the stages
that each column passes through on its way to them. `assemble` folds the stages into the splits.
"""

from treegen.importers.formats import recognise
from treegen.importers.library import Imported, Library, LibraryOutputs
from treegen.importers.sources import convert, import_file
from treegen.importers.tolerance import compare_with_library

__all__ = [
    "Imported",
    "Library",
    "LibraryOutputs",
    "compare_with_library",
    "convert",
    "import_file",
    "recognise",
]
