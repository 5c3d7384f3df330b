"""Turn other libraries' models into the IR.

`readers` give an `Ensemble`: the trees in their library's own terms, and the stages that each
column passes through on its way to them. `folding` folds the stages into the splits. Both are
imported only when a model is, since every command asks `recognise` about its source.
"""

import numpy as np

from treegen.files import StrPath, read_bytes
from treegen.importers.formats import recognise
from treegen.importers.library import Imported, Library
from treegen.options.importing import ImportOptions

__all__ = ["Imported", "Library", "convert", "import_file", "recognise"]


# Searches for thresholds overflow on purpose, and Model refuses a damaged file's infinities.
@np.errstate(all="ignore")
def convert(fitted: object, options: ImportOptions) -> Imported:
    from treegen.importers.folding import assemble
    from treegen.importers.readers.fitted import own_model, read_fitted

    if not options.given() and (model := own_model(fitted)):
        return Imported(model, None)
    return assemble(read_fitted(fitted, options), options)


@np.errstate(all="ignore")
def import_file(path: StrPath, options: ImportOptions) -> Imported:
    from treegen.importers.folding import assemble
    from treegen.importers.readers.files import read_file

    return assemble(read_file(read_bytes(path), options), options)
