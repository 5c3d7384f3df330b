"""Hand rows to a Java or Go driver, and read what it found.

A value is one word: a letter for its type, then its digits, or its text in hex. In a file of rows,
a line that starts with "keys" names the cells of the lines after it. The driver prints the classes,
and then a line for each map, for each typed row, and for each row of one batch.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache
from typing import Any

from treegen.emit.procedural.typed import TypedLanguage
from treegen.ir import Feature, Floats
from treegen.table.raw.column import as_text
from treegen.verifier.runners import CodeError, Results, Trial
from treegen.verifier.runners.answers import keyed_cells
from treegen.verifier.samples import Sample, clean_cells


def field_values(feature: Feature, cells: Sequence[Any], encoded: Floats) -> list[Any]:
    """What a row type's field holds for each cell: text or None, or else a float."""
    if feature.has_text:
        words = (feature.boolean_texts[x] if isinstance(x, bool) else x for x in cells)
        return [None if cell is None or cell != cell else as_text(cell) for cell in words]
    if feature.is_categorical and feature.match.is_numeric:
        # A row holds a number, so text that spells missing must come as NaN.
        pairs = zip(cells, clean_cells(feature, encoded), strict=True)
        values = (x if type(x) is float else clean for x, clean in pairs)
        return [float("nan" if x is None else x) for x in values]
    numbers: list[float] = encoded.tolist()
    return numbers


@dataclass(frozen=True)
class Exchange:
    trial: Trial
    language: TypedLanguage
    encoding: str
    """Of the language's strings."""

    def files(self) -> dict[str, str | bytes]:
        job, cells, rows = self.trial.job, [], []
        names = self.language.fields(job.model.features)
        position = {name: at for at, name in enumerate(job.original.features)}
        for sample in self.trial.samples:
            cells += self._lines(keyed_cells(job.original, sample), sample.n_rows)
            fields = {
                name: field_values(f, sample.cells[f.name], sample.matrix[:, position[f.name]])
                for name, f in zip(names, job.model.inputs, strict=True)
            }
            rows += self._lines(fields, sample.n_rows)
        return {"cells.txt": "\n".join(cells), "rows.txt": "\n".join(rows)}

    def results(self, output: str) -> Iterator[tuple[Sample, Results]]:
        classes, *lines = output.splitlines()
        if tuple(map(self._value, classes.split())) != self.trial.job.original.classes:
            raise CodeError("Its list of classes is not the model's.")
        value, first = cache(self._value), 0
        for sample in self.trial.samples:
            starts = (first + way * (len(lines) // 3) for way in range(3))
            # Each way of calling needs a comparison of its own only if it gave something else.
            for found in dict.fromkeys(tuple(lines[at : at + sample.n_rows]) for at in starts):
                rows = [list(map(value, line.split())) for line in found]
                shares = [row[1:] for row in rows] if self.trial.job.options.proba else None
                yield sample, Results([row[0] for row in rows], shares)
            first += sample.n_rows

    def _lines(self, columns: Mapping[str, Sequence[Any]], n_rows: int) -> list[str]:
        words = [["row"] * n_rows, *(map(self._word, cells) for cells in columns.values())]
        keys = " ".join(["keys", *map(self._word, columns)])
        return [keys, *map(" ".join, zip(*words, strict=True))]

    def _word(self, cell: object) -> str:
        if cell is None:
            return "-"
        if isinstance(cell, bool | float):
            return f"{'b' if isinstance(cell, bool) else 'd'}{json.dumps(cell)}"
        if isinstance(cell, int) and abs(cell) < 2**63:
            return f"i{cell}"
        if isinstance(cell, datetime):
            return f"{'Z' if cell.tzinfo else 'T'}{cell.isoformat()}"
        if isinstance(cell, date) or (isinstance(cell, time) and not cell.tzinfo):
            return f"{'D' if isinstance(cell, date) else 't'}{cell.isoformat()}"
        return f"s{str(cell).encode(self.encoding, 'surrogatepass').hex()}"

    def _value(self, word: str) -> Any:
        kind, rest = word[0], word[1:]
        if kind == "s":
            return bytes.fromhex(rest).decode(self.encoding, "surrogatepass")
        return float.fromhex(rest) if kind == "x" else json.loads(rest)
