"""The queues as a spreadsheet, with a drop-down of classes."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file
from pipeline.corpus.write import write_rows
from pipeline.review.dataset import Dataset
from pipeline.review.item import Item
from pipeline.text.labels import split_labels

COLUMNS = {"key": 20, "task": 8, "text": 80, "label": 22, "suggested": 22, "correct_label": 26}
"""With their widths, in characters."""
SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl")
_LONGEST_TEXT = 30_000  # fits an Excel cell


def separator_of(dataset: Dataset) -> str | None:
    """What stands between several labels in a cell. None if a row has one label."""
    return (dataset.settings.label_separator or ",") if dataset.settings.multi_label else None


def write_sheet(path: Path, items: list[Item], dataset: Dataset, classes: list[str]) -> None:
    """Write the items in the format of the suffix."""
    separator = separator_of(dataset) or ","
    rows = [
        {
            "key": item.row.key,
            "task": item.task,
            "text": item.row.text[:_LONGEST_TEXT],
            "label": separator.join(split_labels(item.row.label)),
            "suggested": separator.join(split_labels(item.suggested)),
            "correct_label": "",
        }
        for item in items
    ]
    if path.suffix.lower() != ".xlsx" or not rows:
        write_rows(path, rows)
        return
    with TemporaryDirectory() as scratch:
        plain = Path(scratch, "plain.xlsx")
        write_rows(plain, rows)
        try:
            with atomic_file(path) as draft:
                _dress(plain, draft, classes, dataset.settings.multi_label)
        except FileExistsError:
            raise MunseoError(f"{path.parent} is a file.", "Choose another name.") from None


def _dress(plain: Path, target: Path, classes: list[str], multilabel: bool) -> None:
    """Add the drop-down, a filter, and widths that can be read."""
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(plain)
    sheet = book.worksheets[0]
    sheet.title = "review"
    sheet.auto_filter.ref = sheet.dimensions
    wrapped = Alignment(wrap_text=True, vertical="top")
    for cells, width in zip(sheet.columns, COLUMNS.values(), strict=True):
        sheet.column_dimensions[cells[0].column_letter].width = width
        cells[0].font = Font(bold=True)
        for cell in cells:
            cell.alignment = wrapped
    answers = list(sheet.columns)[-1][1:]
    highlight = PatternFill("solid", fgColor="FFF8DC")
    for cell in answers:
        cell.fill = highlight
        cell.number_format = "@"  # or Excel makes 7 of 007, and a date of 1-2

    # A list that is written into the rule itself holds 255 characters, and no comma.
    names = book.create_sheet("classes")
    names.sheet_state = "hidden"
    for number, name in enumerate(classes, 1):
        names.cell(number, 1, name).data_type = "s"  # never a formula
    drop_down = DataValidation(
        type="list",
        formula1=f"classes!$A$1:$A${len(classes)}",
        allow_blank=True,
        showErrorMessage=not multilabel,
        errorStyle="warning",
        errorTitle="New class? 새 분류?",
        error="This is not in the list. Add it as a new class?\n목록에 없는 이름입니다. 새 분류로 추가할까요?",
    )
    drop_down.add(f"{answers[0].coordinate}:{answers[-1].coordinate}")
    sheet.add_data_validation(drop_down)
    book.save(target)
