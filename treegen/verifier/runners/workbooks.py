"""Read a workbook's formulas, and put rows under its headings, leaving the rest as it is."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.sax.saxutils import escape, unescape

from treegen.emit.excel.sheet import letters
from treegen.verifier.runners import CodeError

Cell = str | float | bool | None

_FIRST_SHEET = "xl/worksheets/sheet1.xml"
_ROW_TWO = re.compile(r'"[^"]*"|(?<![\w$.])(\$?[A-Z]{1,3})2\b')


def texts_in(workbook: bytes) -> str:
    """A line for each text. There are none in a file that is no workbook."""
    try:
        with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
            strings = archive.read("xl/sharedStrings.xml").decode(errors="replace")
    except (zipfile.BadZipFile, KeyError):
        return ""
    return "".join(f"{unescape(text)}\n" for text in re.findall(r"<t\b[^>]*>([^<]*)", strings))


class Workbook:
    def __init__(self, content: bytes) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                self._parts = {name: archive.read(name) for name in archive.namelist()}
            rows = ElementTree.fromstring(self._parts[_FIRST_SHEET]).findall(".//{*}row")
        except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
            raise CodeError("It is not an xlsx workbook.") from None
        by_row = {int(row.get("r", 0)): _formulas(row) for row in rows}
        self.formulas = by_row.get(2, {})
        """Those of the first row, by the letters of their column."""
        if not self.formulas:
            raise CodeError("Its first row has no formulas.")
        # Only the first row's formulas are run, so the others must be copies of them.
        patterns = {name: _ROW_TWO.sub(_marked, text) for name, text in self.formulas.items()}
        for row, found in by_row.items():
            for name, pattern in patterns.items() if found else ():
                # A cell that shares the formula above it has no text of its own.
                if found.get(name) not in ("", pattern.replace("\0", str(row))):
                    raise CodeError(f"Cell {name}{row} is not a copy of {name}2.")

    def filled(self, columns: Mapping[int, Sequence[Cell]], n_rows: int) -> bytes:
        """With these cells in place of any rows, and the first row's formulas filled down."""
        shared = list(enumerate(self.formulas.items()))
        inputs = [(letters(at), columns[at]) for at in sorted(columns)]
        lines = []
        for row in range(2, n_rows + 2):
            cells = [_cell(f"{name}{row}", column[row - 2]) for name, column in inputs]
            for at, (name, text) in shared:
                body = f' ref="{name}2:{name}{n_rows + 1}">{escape(text)}' if row == 2 else ">"
                cells.append(f'<c r="{name}{row}"><f t="shared" si="{at}"{body}</f></c>')
            lines.append(f'<row r="{row}">{"".join(cells)}</row>')
        sheet = self._parts[_FIRST_SHEET].decode()
        start, end = sheet.index("</row>") + len("</row>"), sheet.index("</sheetData>")
        parts = {
            **self._parts,
            _FIRST_SHEET: (sheet[:start] + "".join(lines) + sheet[end:]).encode(),
        }
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        return file.getvalue()


def _formulas(row: ElementTree.Element) -> dict[str, str]:
    cells = ((cell.get("r", "").rstrip("0123456789"), cell.find("{*}f")) for cell in row)
    return {name: formula.text or "" for name, formula in cells if formula is not None}


def _marked(match: re.Match[str]) -> str:
    return f"{match[1]}\0" if match[1] else match[0]


def _cell(name: str, value: Cell) -> str:
    if value is None:
        return ""
    if value == "":  # LibreOffice would take a cell of empty text for a blank
        return f'<c r="{name}"><f>""</f></c>'
    if isinstance(value, bool):  # in LibreOffice a column's text format would make it a number
        return f'<c r="{name}" s="0" t="b"><v>{int(value)}</v></c>'
    if not isinstance(value, str):
        return f'<c r="{name}"><v>{value!r}</v></c>'
    # The format has its own escape for what XML cannot hold, and for what looks like that escape.
    special = r"_(?=x[0-9a-fA-F]{4}_)|[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
    text = escape(re.sub(special, lambda char: f"_x{ord(char[0]):04X}_", value))
    return f'<c r="{name}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
