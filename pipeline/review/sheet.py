"""The queues as a spreadsheet, with instructions and a drop-down of classes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pipeline.corpus.settings import as_list
from pipeline.corpus.values import fold
from pipeline.corpus.write import output_file, write_rows, zipped_in_memory
from pipeline.review.dataset import Dataset
from pipeline.review.item import Item
from pipeline.text.labels import split_labels
from pipeline.text.tree import split_path

if TYPE_CHECKING:
    from openpyxl import Workbook

SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl")
OWN_COLUMNS = (
    "key",
    "task",
    "text",
    "label",
    "suggested",
    "suggested_2",
    "suggested_3",
    "correct_label",
    "note",
)
KEEP_WORDS = ("keep", "유지")
SKIP_WORDS = ("skip", "건너뛰기")
MAX_TEXT_LENGTH = 30_000  # fits an Excel cell
MAX_EXAMPLE_LENGTH = 100
COLUMN_WIDTHS = {"key": 20, "task": 8, "text": 70, "correct_label": 26, "note": 60}
"""In characters."""
DEFAULT_WIDTH = 18

HINT = (
    "In correct_label write the right class, keep (the label is right) or skip (not sure).\n"
    "correct_label에 맞는 분류, keep(현재 분류 유지) 또는 skip(모르겠음)을 적어 주세요."
)
INSTRUCTIONS = (
    "How to fill in this sheet",
    "Write only in the yellow cells. Choose from their drop-down, or type.",
    "A class: this text belongs to it. A new name makes a new class, on rows that have no label yet.",
    "keep: the class under `label` is right.",
    "skip: you are not sure. The row is not asked again.",
    "Nothing: the row is asked again next time. You may stop anywhere, as the most useful rows come first.",
    "You may sort and filter whole rows. Put remarks in a column of your own.",
    "",
    "작성 방법",
    "노란색 칸에만 적어 주세요. 목록에서 고르거나 직접 입력하면 됩니다.",
    "분류 이름: 이 글의 분류입니다. 아직 분류가 없는 행에는 새 이름을 적어 새 분류를 만들 수 있습니다.",
    "keep: label 열의 분류가 맞습니다.",
    "skip: 잘 모르겠습니다. 이 행은 다시 묻지 않습니다.",
    "빈칸: 다음에 다시 묻습니다. 도움이 되는 행이 위에 있으니 중간에 멈춰도 됩니다.",
    "행 전체를 정렬하거나 필터해도 됩니다. 의견은 새 열을 만들어 적어 주세요.",
)
SEVERAL_CLASSES = (
    "Put {separator} between several classes. 분류가 여러 개이면 {separator} 기호로 구분해 주세요."
)
BY_LEVEL = "Or write a name under each of {columns}. 또는 {columns} 열에 단계별로 적어 주세요."


def level_columns(dataset: Dataset) -> list[str]:
    """On a tree, the headers under which an answer may be given level by level."""
    if not dataset.tree:
        return []
    # The source may have columns for levels that no label reaches yet.
    named = [name for name in as_list(dataset.settings.levels) if not name.isdecimal()]
    levels = max(dataset.tree.levels, named, key=len)
    return [f"level_{number}" if _is_taken(name) else name for number, name in enumerate(levels, 1)]


def write_sheet(path: Path, items: list[Item], dataset: Dataset, classes: list[str]) -> None:
    """Write queued rows for people to answer.

    Args:
        path: Its suffix, one of `SUFFIXES`, picks the format.
        items: The rows, in order.
        dataset: Where they come from.
        classes: What a workbook's drop-down offers.
    """
    multi_label = dataset.settings.multi_label
    separator = dataset.settings.label_separator or ","
    hint = f"{HINT}\n{SEVERAL_CLASSES.format(separator=separator)}" if multi_label else HINT
    if levels := level_columns(dataset):
        hint += "\n" + BY_LEVEL.format(columns=", ".join(levels))
    rows = [_cells(item, dataset, separator) for item in items]
    if rows:  # the one place for instructions that every format has
        rows[0]["note"] = f"{hint}\n{rows[0]['note']}".strip()
    if path.suffix.lower() != ".xlsx" or not rows:
        write_rows(path, rows)
        return

    from openpyxl import load_workbook

    with TemporaryDirectory() as scratch:
        plain = Path(scratch, "plain.xlsx")
        write_rows(plain, rows)
        book = load_workbook(plain)
    _lay_out(book)
    _add_answer_columns(book, _choices(dataset, classes), warns=bool(classes) and not multi_label)
    _add_instructions(book)
    with output_file(path) as draft, zipped_in_memory(draft) as buffer:
        book.save(buffer)


def _cells(item: Item, dataset: Dataset, separator: str) -> dict[str, str]:
    """One row of the sheet. After `suggested` come the next likeliest classes that the row doesn't show yet."""
    labels = [dataset.full_name(label) for label in split_labels(item.row.label)]
    suggested = [dataset.full_name(label) for label in split_labels(item.suggested)]
    likely = (dataset.full_name(label) for label, chance in item.likely.items() if chance)
    runners_up = (name for name in likely if name not in labels + suggested)
    levels = level_columns(dataset)
    context = item.row.context_cells()
    return {
        "key": item.row.key,
        "task": item.task,
        "text": item.row.text[:MAX_TEXT_LENGTH],
        **{_context_header(name, levels): text[:MAX_TEXT_LENGTH] for name, text in context.items()},
        "label": separator.join(labels),
        "suggested": separator.join(suggested),
        "suggested_2": next(runners_up, ""),
        "suggested_3": next(runners_up, ""),
        "correct_label": "",
        **dict.fromkeys(levels, ""),
        "note": _note(item, dataset, separator),
    }


def _context_header(column: str, levels: list[str]) -> str:
    """A context column keeps its name, unless that would read as one of the sheet's own."""
    return f"context: {column}" if _is_taken(column, *levels) else column


def _is_taken(header: str, *others: str) -> bool:
    return fold(header) in map(fold, (*OWN_COLUMNS, *others))


def _note(item: Item, dataset: Dataset, separator: str) -> str:
    """What else an answer on this row decides, or what is known of the row."""
    if item.votes:
        votes = ", ".join(
            f"{separator.join(split_labels(label))} ×{count}" for label, count in item.votes.items()
        )
        return f"Your answer applies to every copy of this text. 같은 글 모두에 적용됩니다: {votes}"
    if parent := dataset.reviewed.parent_only.get(item.row.key):
        return f"The source gives only its parent. 원본에는 상위 분류만 있습니다: {parent}"
    if item.stands_for > 1:
        lead = f"Stands for {item.stands_for:,} texts. 비슷한 글 {item.stands_for:,}건을 대표합니다."
        return "\n".join([lead, *(f"· {text[:MAX_EXAMPLE_LENGTH]}" for text in item.examples)])
    return ""


def _lay_out(book: "Workbook") -> None:
    """Add a filter, and widths that can be read."""
    from openpyxl.styles import Alignment, Font

    sheet = book.worksheets[0]
    sheet.title = "review"
    sheet.auto_filter.ref = sheet.dimensions
    wrapped = Alignment(wrap_text=True, vertical="top")
    for cells in sheet.columns:
        header = cells[0]
        sheet.column_dimensions[header.column_letter].width = COLUMN_WIDTHS.get(header.value, DEFAULT_WIDTH)
        header.font = Font(bold=True)
        for cell in cells:
            cell.alignment = wrapped


def _choices(dataset: Dataset, classes: list[str]) -> dict[str, list[str]]:
    """What the drop-down of each answer column offers."""
    full_names = sorted(map(dataset.full_name, classes))
    # A class that is itself called keep or skip has that word, so the Korean one is offered beside it.
    taken = {name.casefold() for name in full_names}
    words = [korean if english in taken else english for english, korean in (KEEP_WORDS, SKIP_WORDS)]
    choices = {"correct_label": [*words, *full_names]}
    paths = [split_path(name) for name in full_names]
    for depth, column in enumerate(level_columns(dataset)):
        choices[column] = sorted({path[depth] for path in paths if len(path) > depth})
    return choices


def _add_answer_columns(book: "Workbook", choices: dict[str, list[str]], warns: bool) -> None:
    """Highlight the columns of `choices`, and give each a drop-down that `warns` of other names."""
    from openpyxl.styles import PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    sheet = book.worksheets[0]
    columns = {cells[0].value: cells[1:] for cells in sheet.columns}
    highlight = PatternFill("solid", fgColor="FFF8DC")
    # A list that is written into the rule itself holds 255 characters, and no comma.
    names = book.create_sheet("classes")
    names.sheet_state = "hidden"
    for position, (header, options) in enumerate(choices.items(), 1):
        answers = columns[header]
        for cell in answers:
            cell.fill = highlight
            cell.number_format = "@"  # or Excel makes 7 of 007, and a date of 1-2
        if not options:
            continue
        for number, name in enumerate(options, 1):
            names.cell(number, position, name).data_type = "s"  # never a formula
        letter = get_column_letter(position)
        drop_down = DataValidation(
            type="list",
            formula1=f"classes!${letter}$1:${letter}${len(options)}",
            allow_blank=True,
            showErrorMessage=warns,
            errorStyle="warning",
            errorTitle="New class? 새 분류?",
            error="This is not in the list. Add it as a new class?\n목록에 없는 이름입니다. 새 분류로 추가할까요?",
        )
        drop_down.add(f"{answers[0].coordinate}:{answers[-1].coordinate}")
        sheet.add_data_validation(drop_down)


def _add_instructions(book: "Workbook") -> None:
    sheet = book.create_sheet("instructions 작성 방법")
    sheet.column_dimensions["A"].width = 110
    for line in INSTRUCTIONS:
        sheet.append([line])
