"""Adding columns to a copy of an xlsx workbook.

The sheet's XML is edited in place, and every other part is copied. A library that reads the cells and writes
them again loses the values of formulas, the last digits of long numbers, and charts.
"""

import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.base.columns import cell_text, to_rows
from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.corpus.write import EXCEL_COLUMNS, output_file

if TYPE_CHECKING:
    from pipeline.serving.batch import Answered
    from pipeline.serving.files import InputFile

_TYPES = "[Content_Types].xml"
_PLAIN_WORKBOOK = b"spreadsheetml.sheet.main+xml"  # not one with macros, a template or a binary one
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHOWN_WIDTH = "12"  # characters
_REFERENCE = re.compile(r"([A-Z]+)(\d+)")

Element = Any
Cells = dict[str, Any]


def is_xlsx(path: Path) -> bool:
    """By its content."""
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _TYPES in archive.namelist() and _PLAIN_WORKBOOK in archive.read(_TYPES)


def add_columns(source: "InputFile", out: Path, answered: "Answered") -> int:
    """Copy the workbook to `out`, with each row's cells to the right of its own. Returns the number of rows."""
    from pipeline.corpus.readers.layout import source_tables

    with output_file(out) as draft, zipfile.ZipFile(source.path) as archive:
        by_table: dict[str, dict[int, Cells]] = {}
        for batch, answers in answered:
            by_table.setdefault(batch.table, {}).update(zip(batch.numbers, to_rows(answers), strict=True))
        book = _Book(archive)
        for table, _ in source_tables(source.path, source.settings):
            if table.name in by_table:
                book.extend(table.facts["sheet"], table.facts["header"], by_table[table.name])
        book.save(draft)
    return sum(map(len, by_table.values()))


class _Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._changed: dict[str, Element] = {}
        [part] = self._related("", "officeDocument").values()
        parts = self._related(part, "worksheet")
        self._sheets = {
            sheet.get("name"): parts.get(next(value for key, value in sheet.items() if key.endswith("}id")))
            for sheet in self._read(part).iterfind("{*}sheets/{*}sheet")
        }

    def _read(self, part: str) -> Element:
        from lxml import etree

        return etree.fromstring(self._archive.read(part), etree.XMLParser(resolve_entities=False))

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that `part` refers to, by their id there."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            for link in (self._read(listing) if listing in self._archive.namelist() else [])
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def extend(self, name: str, header: int | None, answers: dict[int, Cells]) -> None:
        """Add the answers to a sheet, by row number, and their names to the row `header`."""
        part = str(self._sheets[name])
        sheet = self._changed[part] = self._read(part)
        rows = _numbered_rows(sheet)
        names = list(dict.fromkeys(column for cells in answers.values() for column in cells))
        used = _last_used_column(sheet)
        _show_columns(sheet, used + 1, used + len(names))
        last = used + len(names)
        if last > EXCEL_COLUMNS:
            raise MunseoError(f"The sheet {name} has no room for more columns.", "Write .csv or .parquet.")
        for number, cells in answers.items():
            _put(_row(sheet, rows, number), used + 1, [cells.get(column) for column in names])
        if header:
            styles = [cell.get("s") for cell in rows[header].iterfind("{*}c") if len(cell)]
            _put(rows[header], used + 1, names, styles[-1])
        else:
            log.info("%s has no header. From column %s on: %s.", name, _letters(used + 1), ", ".join(names))
        sheet.find("{*}sheetData")[:] = [rows[number] for number in sorted(rows)]
        for dimension in sheet.iterfind("{*}dimension"):
            width = max(_column(cell.get("r")) for row in rows.values() for cell in row.findall("{*}c")[-1:])
            dimension.set("ref", f"A1:{_letters(width)}{max(rows)}")
        # Sorting a filter or a table moves only the columns inside it.
        _widen(sheet.iterfind("{*}autoFilter"), header, used, last)
        for table_part in self._related(part, "table").values():
            table = self._read(table_part)
            if _widen([table, *table.iterfind("{*}autoFilter")], header, used, last):
                _name_table_columns(table.find("{*}tableColumns"), names)
                self._changed[table_part] = table

    def save(self, path: Path) -> None:
        from lxml import etree

        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in self._archive.namelist():
                if name in self._changed:
                    xml = etree.tostring(self._changed[name], encoding="UTF-8", standalone=True)
                    copy.writestr(name, xml)
                else:
                    with self._archive.open(name) as original, copy.open(name, "w") as same:
                        shutil.copyfileobj(original, same)


def _letters(column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return xl_col_to_name(column - 1)


def _column(reference: str) -> int:
    """The column of a cell such as `AB12`, from 1."""
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    """A new last child, in its parent's namespace."""
    child = parent.makeelement(parent.tag[: parent.tag.find("}") + 1] + tag, attributes)
    parent.append(child)
    return child


def _numbered_rows(sheet: Element) -> dict[int, Element]:
    """The rows by number. Rows and cells that left their place to be counted are given it."""
    rows, number = {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        row.set("r", str(number))
        previous = ""
        for cell in row.iterfind("{*}c"):
            previous = cell.get("r") or f"{_letters(_column(previous) + 1)}{number}"
            cell.set("r", previous)
        rows[number] = row
    return rows


def _row(sheet: Element, rows: dict[int, Element], number: int) -> Element:
    """An empty row has no element until it is asked for."""
    if number not in rows:
        rows[number] = _child(sheet.find("{*}sheetData"), "row", r=str(number))
    return rows[number]


def _last_used_column(sheet: Element) -> int:
    """Cells that have only a format don't count."""
    filled = {
        cell.get("r").rstrip("0123456789") for cell in sheet.iterfind("{*}sheetData/*/{*}c") if len(cell)
    }
    merged = {area.get("ref").rpartition(":")[2] for area in sheet.iterfind("{*}mergeCells/*")}
    return max(map(_column, filled | merged))


def _show_columns(sheet: Element, first: int, last: int) -> None:
    """Unhide these columns, which hold nothing of the user's. Forms often hide all that lie beyond their table."""
    for span in list(sheet.iterfind("{*}cols/{*}col")):
        low, high = int(span.get("min")), int(span.get("max"))
        is_hidden = span.get("hidden") in ("1", "true") or float(span.get("width", 1)) == 0
        if not is_hidden or high < first or low > last:
            continue
        if low < first:
            span.addprevious(span.makeelement(span.tag, {**span.attrib, "max": str(first - 1)}))
        if high > last:
            span.addnext(span.makeelement(span.tag, {**span.attrib, "min": str(last + 1)}))
        span.attrib.clear()
        span.attrib.update({"min": str(max(low, first)), "max": str(min(high, last)), "width": _SHOWN_WIDTH})


def _put(row: Element, first: int, values: list[Any], style: str | None = None) -> None:
    """Write values into a row from the column `first` on, in place of any empty cells there."""
    row.attrib.pop("spans", None)
    later = []
    while len(row) and (row[-1].get("r") is None or _column(row[-1].get("r")) >= first):
        later.append(row[-1])
        row.remove(row[-1])
    for column, value in enumerate(values, first):
        if value is not None:
            cell = _child(row, "c", r=_letters(column) + row.get("r"), **({"s": style} if style else {}))
            _fill(cell, value)
    row.extend(c for c in reversed(later) if c.get("r") is None or _column(c.get("r")) >= first + len(values))


def _fill(cell: Element, value: Any) -> None:
    if isinstance(value, bool):
        cell.set("t", "b")
        _child(cell, "v").text = str(int(value))
    elif isinstance(value, float):
        _child(cell, "v").text = repr(value)
    else:
        cell.set("t", "inlineStr")  # which is never run as a formula
        text = _child(_child(cell, "is"), "t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = _NEEDS_ESCAPE.sub(lambda letter: f"_x{ord(letter[0]):04X}_", cell_text(value))


def _widen(areas: Iterable[Element], header: int | None, used: int, last: int) -> bool:
    """Take the areas that start at the header and end at column `used` on to `last`. Returns whether any did."""
    widened = False
    for area in areas:
        corners = _REFERENCE.findall(area.get("ref", ""))
        if len(corners) == 2 and int(corners[0][1]) == header and _column(corners[1][0]) == used:
            area.set("ref", f"{''.join(corners[0])}:{_letters(last)}{corners[1][1]}")
            widened = True
    return widened


def _name_table_columns(columns: Element, names: list[str]) -> None:
    highest = max(int(column.get("id")) for column in columns)
    for number, name in enumerate(names, highest + 1):
        _child(columns, "tableColumn", id=str(number), name=name)
    columns.set("count", str(len(columns)))
