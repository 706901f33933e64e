"""Tables saved as a web page or as Excel's XML Spreadsheet. Many systems export these under the name .xls."""

import email
import email.policy
import re
from collections.abc import Iterator
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.corpus.readers.grid import GridRow
from pipeline.corpus.readers.table import File, Table, over_limit
from pipeline.corpus.readers.workbook import choose_sheets
from pipeline.corpus.settings import ReadSettings

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_BREAK = "\ue000"

_Cell = tuple[int | None, int, int, str]
"""Its column if stated, the columns and rows that it spans, and its text."""


def read_html(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """The chosen tables of a web page, each of which counts as a sheet."""
    from lxml import html

    text = file.path.read_text(encoding=encoding).lstrip("\ufeff")
    if text.startswith("MIME-Version"):  # Single File Web Page
        parts = email.message_from_string(text, policy=email.policy.default).walk()
        text = "".join(part.get_content() for part in parts if part.get_content_type() == "text/html")
    text = re.sub(r"(?i)</?(?:html|body)\b[^<>]*>", "", text)
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    page = html.document_fromstring(f"<html><body>{text}".encode(), parser)
    for line_break in page.iter("br"):
        line_break.tail = _BREAK + (line_break.tail or "").lstrip()

    def cell(node: Any) -> _Cell:
        content = " ".join(node.text_content().split()).replace(_BREAK, "\n")
        return None, _number(node.get("colspan"), 1), _number(node.get("rowspan"), 1), content

    grids = {
        str(number): _grid(
            ((None, [cell(node) for node in row.xpath("td|th")]) for row in table.iter("tr")), file, settings
        )
        for number, table in enumerate(page.xpath("//table[not(.//table)]"), 1)
    }
    if not grids:
        raise MunseoError(f"{file.name} is a web page without a table.", "Save the data as CSV or xlsx.")
    yield from choose_sheets(file, grids, set(), settings, {"format": "html", "encoding": encoding})


def read_xml(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """The chosen sheets of an XML Spreadsheet 2003."""
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(file.path.read_text(encoding=encoding).lstrip("\ufeff \n").encode(), parser)
    except etree.XMLSyntaxError as error:
        raise MunseoError(f"{file.name} is not valid XML ({error.msg}).", "Export it again.") from None

    def cell(node: Any) -> _Cell:
        across, down = (_number(node.get(_SS + key), 0) + 1 for key in ("MergeAcross", "MergeDown"))
        content = "".join(piece for data in node.findall(f"{_SS}Data") for piece in data.itertext())
        return _number(node.get(f"{_SS}Index"), 0) or None, across, down, content

    def rows(sheet: Any) -> Iterator[tuple[int | None, list[_Cell]]]:
        for row in sheet.iter(f"{_SS}Row"):
            yield _number(row.get(f"{_SS}Index"), 0), [cell(node) for node in row.iter(f"{_SS}Cell")]

    grids = {s.get(f"{_SS}Name", ""): _grid(rows(s), file, settings) for s in root.iter(f"{_SS}Worksheet")}
    if not grids:
        raise MunseoError(f"{file.name} is XML but not a spreadsheet.", "Save the data as CSV or JSON Lines.")
    yield from choose_sheets(file, grids, set(), settings, {"format": "xml", "encoding": encoding})


def _number(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and attribute.isdecimal() and len(attribute) < 10 else default


def _grid(
    rows: Iterator[tuple[int | None, list[_Cell]]], file: File, settings: ReadSettings
) -> Iterator[GridRow]:
    merged: dict[int, tuple[int, str]] = {}  # column: the last row that a cell from above covers, its text
    number = 0
    for stated, cells in rows:
        number = stated or number + 1
        found = {place: text for place, (last, text) in merged.items() if last >= number}
        place = 0
        for column, across, down, text in cells:
            place = column - 1 if column else place
            while place in found:
                place += 1
            if place + across > settings.limits.columns:
                raise over_limit(f"The number of columns in {file.name}", "columns", settings.limits)
            for offset in range(across):
                found[place + offset] = "" if offset else text
                merged[place + offset] = (number + down - 1, found[place + offset])
            place += across
        yield GridRow(number, [found.get(place, "") for place in range(max(merged, default=-1) + 1)])
