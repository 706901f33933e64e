"""The options that say how data is read, shared by init, inspect and predict."""

from typing import Annotated, Any

import typer

from pipeline.base.errors import MunseoError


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
Level = Annotated[
    list[str] | None,
    _option(
        "--level", "COLUMN", "A level of a tree of labels, in place of --label. Repeat, from the top down."
    ),
]
LabelSeparator = Annotated[
    str | None,
    _option("--label-separator", "TEXT", "What stands between several labels in a cell. Never guessed."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="COLUMN=VALUE",
        help="Keep only these rows. Repeat for more values of a column, or for more columns.",
    ),
]
Context = Annotated[
    list[str] | None,
    typer.Option("--context", metavar="COLUMN", help="A column for reviewers to see. May be repeated."),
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
Header = Annotated[str | None, _option("--header", "ROW", "The header's row, rows such as 1-3, or 'none'.")]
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


def where(conditions: list[str] | None) -> dict[str, Any]:
    """Turn the values of `--where` into the key `where` of a `datasets:` entry. Without any, there is no key."""
    values: dict[str, list[str]] = {}
    for condition in conditions or []:
        column, equals, value = condition.partition("=")
        if not equals or not column.strip():
            raise MunseoError(f"--where {condition} is not a condition.", "Write --where COLUMN=VALUE.")
        values.setdefault(column.strip(), []).append(value)
    return {"where": given(**values)} if values else {}
