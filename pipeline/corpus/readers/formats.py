"""Tell a file's format, by its content first since names lie, and open it with that format's reader."""

import json
import re
from collections.abc import Callable, Iterator

from pipeline.base.errors import MunseoError
from pipeline.corpus.readers.delimited import read_delimited
from pipeline.corpus.readers.json_files import read_json, read_jsonl
from pipeline.corpus.readers.markup import read_html, read_xml
from pipeline.corpus.readers.parquet import read_parquet
from pipeline.corpus.readers.plain import FASTTEXT_LABEL, read_fasttext, read_files, read_plain_lines
from pipeline.corpus.readers.separator import find_separator, sample_lines
from pipeline.corpus.readers.table import File, Table
from pipeline.corpus.readers.text_file import find_encoding
from pipeline.corpus.readers.workbook import read_workbook
from pipeline.corpus.settings import NONE, ReadSettings, as_list

_BINARY_READERS: dict[str, Callable[[File, ReadSettings], Iterator[Table]]] = {
    "excel": read_workbook,
    "parquet": read_parquet,
    "files": lambda file, settings: iter([read_files(file.name, [(file, "")], settings)]),
}
_TEXT_READERS: dict[str, Callable[[File, ReadSettings, str], Iterator[Table]]] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "html": read_html,
    "xml": read_xml,
    "json": read_json,
    "jsonl": read_jsonl,
    "fasttext": read_fasttext,
    "lines": read_plain_lines,
}
_MAGIC = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1\x15": "parquet"}
_UNREADABLE = {
    b"%PDF-": "a PDF",
    b"ID;P": "a SYLK sheet",
    b"TABLE\r\n0,1": "a DIF sheet",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard file",
    b"{\\rtf": "an RTF document",
}
_WEB_PAGE = re.compile(r"<(?:!doctype html|html|table|meta|head|style)\b|MIME-Version:", re.IGNORECASE)
_SUFFIXES = {
    "csv": ".csv .tsv .tab .psv .xls .xlsx .xlsm .xlsb .ods .parquet",
    "jsonl": ".jsonl .ndjson",
    "json": ".json",
}
TABLE_SUFFIXES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def open_tables(file: File, settings: ReadSettings) -> Iterator[Table]:
    """The file's table; a workbook may give one for each of several sheets."""
    # A workbook says what it is, so it may join a data set whose `format` was written for its text files.
    name = settings.format if settings.format in _BINARY_READERS else _known_format(file, settings)
    if name in _BINARY_READERS:
        return _BINARY_READERS[name](file, settings)
    encoding = find_encoding(file, settings.encoding)
    return _TEXT_READERS[name or text_format(file, settings, encoding)](file, settings, encoding)


def _known_format(file: File, settings: ReadSettings) -> str | None:
    """The format that the file's first bytes show, or else the one in the settings."""
    with file.path.open("rb") as stream:
        start = stream.read(16)
    kind = next((kind for magic, kind in _UNREADABLE.items() if start.startswith(magic)), None)
    if file.suffix == ".prn":
        kind = "space-aligned text, in which Excel cuts long cells short"
    if start.startswith(b"ID;P") and file.suffix != ".slk":  # a CSV that starts `ID;Product`
        kind = None
    if kind and not settings.format:
        raise MunseoError(f"{file.name} is {kind}, which Munseo does not read.", "Save it as xlsx or CSV.")
    return next((name for magic, name in _MAGIC.items() if start.startswith(magic)), settings.format)


def text_format(file: File, settings: ReadSettings, encoding: str) -> str:
    """The format of a text file, from its first lines and its suffix."""
    with file.path.open(encoding=encoding) as stream:
        start = (stream.read(1 << 18) + stream.readline(1 << 22)).lstrip("\ufeff \r\n")
    lines = sample_lines(line + "\n" for line in start.split("\n") if line.strip())
    by_suffix = TABLE_SUFFIXES.get(file.suffix)
    if not lines:
        return "lines"
    if settings.separator and by_suffix not in ("json", "jsonl"):
        return "csv"
    if start.startswith("<?xml") or file.suffix == ".xml":
        return "html" if "<html" in start[:1000] else "xml"
    if file.suffix in (".htm", ".html") or (_WEB_PAGE.match(start) and (by_suffix or "<tr" in start.lower())):
        return "html"
    objects = sum(_is_json(line, "{[" if by_suffix == "jsonl" else "{") for line in lines[:20])
    if objects > len(lines[:20]) / 2 and start[0] != "[" and (len(lines) > 1 or by_suffix != "json"):
        return "jsonl"
    if by_suffix == "json" or re.match(r'\[\s*\{\s*"|\{\s*\n\s*"', start):
        return "json"
    if by_suffix == "jsonl":
        return "jsonl"
    if sum(bool(FASTTEXT_LABEL.search(line)) for line in lines) > len(lines) / 2 and not (
        by_suffix and not FASTTEXT_LABEL.match(start)
    ):
        return "fasttext"
    expect_prose = {*as_list(settings.text), *as_list(settings.label)} <= {NONE, "text"}
    if (
        by_suffix
        or settings.header
        or find_separator(lines, settings.named_columns(), expect_prose=expect_prose)
    ):
        return "csv"
    return "lines"


def _is_json(line: str, openers: str) -> bool:
    try:
        return line.lstrip()[0] in openers and json.loads(line, strict=False) is not None
    except (ValueError, RecursionError):
        return False
