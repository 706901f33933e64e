"""The options that say how data is read, shared by init, inspect and predict."""

from typing import Annotated, Any

import typer


def _option(name: str, metavar: str, explanation: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=explanation, rich_help_panel="Reading (guessed if absent)"
    )


Text = Annotated[
    list[str] | None,
    _option("--text", "COLUMN", "The text column, by name or number. Repeat to join several."),
]
Label = Annotated[
    list[str] | None,
    _option("--label", "COLUMN", "The label column, or 'none'. Repeat for 0/1 columns, one for each label."),
]
LabelSeparator = Annotated[
    str | None,
    _option("--label-separator", "TEXT", "What stands between several labels in a cell. Never guessed."),
]
Title = Annotated[str | None, _option("--title", "COLUMN", "The title column, or 'none'.")]
Id = Annotated[str | None, _option("--id", "COLUMN", "The column of ids, or 'none'.")]
Split = Annotated[
    str | None,
    _option(
        "--split", "HOW", "hash, stratified, date, date:COLUMN, group:COLUMN, or a column of part names."
    ),
]
Language = Annotated[str | None, _option("--language", "ko|en", "The language of the text.")]
Sheet = Annotated[
    list[str] | None,
    _option("--sheet", "SHEET", "A workbook's sheet, by name or number. Repeat for several."),
]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "Such as utf-8 or cp949.")]
Separator = Annotated[str | None, _option("--separator", "CHARACTER", "What stands between cells, or 'tab'.")]
Header = Annotated[str | None, _option("--header", "ROW", "The row that names the columns, or 'none'.")]
Format = Annotated[
    str | None,
    _option(
        "--format", "NAME", "csv, tsv, excel, html, xml, json, jsonl, parquet, fasttext, lines or files."
    ),
]


def given(**options: str | list[str] | None) -> dict[str, Any]:
    """The options that the user typed, as the keys of a `datasets:` entry."""
    return {
        key: value[0] if isinstance(value, list) and len(value) == 1 else value
        for key, value in options.items()
        if value is not None and value != []
    }
