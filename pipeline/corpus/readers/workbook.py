"""Spreadsheets: xlsx, xlsm, xlsb, xls and ods."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pipeline.base.errors import MunseoError, suggest
from pipeline.base.messages import message
from pipeline.corpus.names import rank
from pipeline.corpus.readers.grid import GridRow, grid_table
from pipeline.corpus.readers.table import File, Table, over_limit
from pipeline.corpus.readers.unpack import check_unpacked_size
from pipeline.corpus.settings import ReadLimits, ReadSettings, as_list
from pipeline.corpus.values import fold, part_named

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')


def read_workbook(file: File, settings: ReadSettings) -> Iterator[Table]:
    """A table for each chosen sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(file.path):
            _check_size(file, settings.limits)
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}
        grids = {sheet.name: _rows(book, sheet.name) for sheet in sheets}
        yield from choose_sheets(file, grids, hidden, settings, {"format": "excel"})
    except (CalamineError, zipfile.BadZipFile) as error:
        raise MunseoError(
            f"{file.name} can't be opened as a workbook ({error}).",
            "If it has a password or is damaged, open it in Excel and save a plain copy.",
        ) from None


def choose_sheets(
    file: File,
    grids: dict[str, Iterator[GridRow]],
    hidden: set[str],
    settings: ReadSettings,
    facts: dict[str, Any],
) -> list[Table]:
    """The sheets that were asked for, or else the one that holds the data."""

    def table(sheet: str) -> Table:
        return grid_table(file.name, grids[sheet], settings, {**facts, "sheet": sheet})

    if settings.sheet:
        chosen = [table(_find(sheet, list(grids), file)) for sheet in dict.fromkeys(as_list(settings.sheet))]
    else:
        filled = [found for sheet in grids if sheet not in hidden and (found := table(sheet)).columns]
        wanted = {fold(name) for name in as_list(settings.text)}
        chosen = (
            [t for t in filled if wanted and wanted <= set(map(fold, t.columns))]
            or [t for t in filled if t.named and any(rank(name, "text") is not None for name in t.columns)]
            or filled
        )
        if len(chosen) > 1 and not all(part_named(t.facts["sheet"]) for t in chosen):
            names = ", ".join(t.facts["sheet"] for t in chosen)
            raise MunseoError(
                f"{file.name} has data in several sheets: {names}.", "Choose with `sheet` (--sheet)."
            )
        if others := [t.facts["sheet"] for t in filled if not any(t is c for c in chosen)]:
            chosen[0].facts["other_sheets"] = others
            chosen[0].warnings.append(
                message(
                    "other_sheets",
                    "Of {file}, the sheet {sheet} was read and not {others}. Set `sheet` to choose.",
                    file=file.name,
                    sheet=chosen[0].facts["sheet"],
                    others=", ".join(others),
                )
            )
    if len(chosen) > 1:
        for each in chosen:
            each.name = f"{file.name}/{each.facts['sheet']}"
    return chosen


def _find(asked: str, sheets: list[str], file: File) -> str:
    matches = [s for s in sheets if s == asked] or [s for s in sheets if fold(s) == fold(asked)]
    if matches:
        return matches[0]
    if asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise MunseoError(f"{file.name} has no sheet '{asked}'.", suggest(asked, sheets))


def _rows(book: Any, name: str) -> Iterator[GridRow]:
    sheet = book.get_sheet_by_name(name)
    rows = sheet.to_python(skip_empty_area=False)
    # A label merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if top < len(rows) and left < len(rows[top]):
            for row in islice(rows, top + 1, bottom + 1):
                if any(cell != "" for cell in row):
                    row[left] = rows[top][left]
    for number, row in enumerate(rows, 1):
        yield GridRow(
            number, [int(c) if type(c) is float and c.is_integer() and c < 1e15 else c for c in row]
        )


def _check_size(file: File, limits: ReadLimits) -> None:
    """Calamine allocates a sheet's whole rectangle, so one far cell must be refused before it reads."""
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
        check_unpacked_size(file, file.path.stat().st_size, sum(m.file_size for m in members), limits)
        for member in members:
            if not member.filename.endswith(".xml") or member.filename.endswith("sharedStrings.xml"):
                continue
            height = 0
            letters = {b"A"}
            tail = b""
            with archive.open(member) as stream:
                while chunk := stream.read(1 << 22):
                    cells = _FILLED_CELL.findall(tail + chunk)
                    letters.update(column for column, _ in cells)
                    height = max([height, *(int(row) for _, row in cells)])
                    tail = chunk[-200:]
            width = max(sum((c - 64) * 26**i for i, c in enumerate(reversed(name))) for name in letters)
            if width > limits.columns:
                raise over_limit(f"The number of columns in {file.name}", "columns", limits)
            if width * height > limits.sheet_cells:
                raise over_limit(
                    f"A sheet of {height:,} × {width:,} cells in {file.name}", "sheet_cells", limits
                )
