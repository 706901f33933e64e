"""What a folder or archive holds: tables, or a document a file; perhaps in train and test parts."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.base.errors import MunseoError
from pipeline.base.messages import message
from pipeline.corpus.readers.formats import TABLE_SUFFIXES, open_tables, text_format
from pipeline.corpus.readers.json_files import hold_a_document_each, read_json_documents
from pipeline.corpus.readers.plain import read_files
from pipeline.corpus.readers.table import File, Table
from pipeline.corpus.readers.text_file import find_encoding
from pipeline.corpus.readers.unpack import unpack
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.values import PARTS, part_in_name, part_named, parts_in_name

_ABOUT = re.compile(r"(?i)(?:readme|license|licence|copying|changelog|classes|dataset_infos?)(?:\.\w+)?")
_DOCUMENT_SUFFIX = re.compile(r"|\.(?:txt|text|md|eml|html?|train|valid|dev|test|\d+)")
_UNLABELLED = {"unsup", "unlabeled", "unlabelled"}

Tables = Iterator[tuple[Table, str | None]]
"""Tables, each with its part."""
Steps = dict[File, list[str]]
"""The folders above each file that have not been explained yet."""


def source_tables(path: Path, settings: ReadSettings) -> Tables:
    """Each table of a source, with the part that its name or folder puts it in."""
    with TemporaryDirectory(prefix="munseo-", ignore_cleanup_errors=True) as scratch:
        files = unpack(path, Path(scratch), settings.limits)
        tables = (
            _tables_of_file(files[0], None, settings) if len(files) == 1 else _tables(files, path, settings)
        )
        yield from tables


def parts_of(names: list[str]) -> list[str | None]:
    """The part that each name stands for, if together they make a split: train, another, and no stranger."""
    parts = [part_in_name(name) for name in names]
    if "validation" in parts and any(len(parts_in_name(name)) > 1 for name in names):
        return [None] * len(names)  # train_val beside val would train on the validation part
    return parts if "train" in parts and None not in parts and len(set(parts)) > 1 else [None] * len(names)


def _tables_of_file(file: File, part: str | None, settings: ReadSettings) -> Tables:
    tables = list(open_tables(file, settings))
    for table in tables:
        yield table, part or (part_named(table.facts["sheet"]) if len(tables) > 1 else None)


def _tables(files: list[File], path: Path, settings: ReadSettings) -> Tables:
    data = [file for file in files if not _ABOUT.fullmatch(_base(file))]
    tables = [file for file in data if file.suffix in TABLE_SUFFIXES]
    texts = [file for file in data if _DOCUMENT_SUFFIX.fullmatch(file.suffix)]
    if not tables and not texts:
        raise MunseoError(
            f"{path} holds no tables or text files.", "Name a file or folder that holds the data."
        )
    name = files[0].name.split("/")[0]
    json_files = [file for file in tables if file.suffix == ".json"]
    if texts and _a_document_each(texts, tables, settings):
        used, found = _text_documents(name, texts, settings)
    elif _a_json_document_each(json_files, tables, settings):
        used, found = json_files, _json_documents(name, json_files, settings)
    else:
        used = tables + [file for file in texts if not tables or part_in_name(_base(file))]
        parts = _parts_of_tables(used, path)
        found = (pair for file in used for pair in _tables_of_file(file, parts[file], settings))
    skipped = sorted({file.name for file in files} - {file.name for file in used})
    for table, part in found:
        if skipped:
            table.warnings.append(
                message(
                    "files_skipped",
                    "{count:,} files were not read as data: {files}.",
                    count=len(skipped),
                    files=", ".join(skipped[:5]),
                )
            )
            skipped = []
        yield table, part


def _text_documents(name: str, texts: list[File], settings: ReadSettings) -> tuple[list[File], Tables]:
    """The files that are documents, and a table of them for each part."""
    parts, steps = _part_folders(texts)
    # Loose files beside the class folders are notes, not documents.
    used = [file for file in texts if steps[file]] or texts
    return used, (
        (read_files(name, members, settings), part)
        for part in (None, *PARTS)
        if (members := [(file, _label(steps[file])) for file in used if parts[file] == part])
    )


def _json_documents(name: str, files: list[File], settings: ReadSettings) -> Tables:
    parts, steps = _part_folders(files)
    if not any(parts.values()):
        parts = dict(zip(files, parts_of([_base(file) for file in files]), strict=True))
    for part, members in groupby(files, parts.__getitem__):
        yield read_json_documents(name, [(file, _label(steps[file])) for file in members], settings), part


def _parts_of_tables(files: list[File], path: Path) -> dict[File, str | None]:
    """Each file's part, from its folder or else its own name."""
    parts, _ = _part_folders(files)
    names = [_base(file) for file in files]
    if not any(parts.values()):
        parts = dict(zip(files, parts_of(names), strict=True))
    if not any(parts.values()) and {"train", "test"} <= set(map(part_in_name, names)):
        others = ", ".join([name for name in names if len(parts_in_name(name)) != 1][:5])
        raise MunseoError(
            f"{path} holds train and test files, and also {others}.",
            "Name the files, as in `source: {train: FILE, test: FILE}`, or with a --data for each.",
        )
    return parts


def _a_json_document_each(json_files: list[File], tables: list[File], settings: ReadSettings) -> bool:
    mostly_json = len(json_files) > 1 and 2 * len(json_files) > len(tables)
    return mostly_json and settings.format in (None, "json") and hold_a_document_each(json_files, settings)


def _a_document_each(texts: list[File], tables: list[File], settings: ReadSettings) -> bool:
    if settings.format:
        return settings.format == "files"
    if len(texts) <= len(tables) or len(texts) == 1:
        return False
    if any(_part_folders(texts)[1].values()):
        return True
    names = [_base(file) for file in texts]
    if any(parts_of(names)) or {"train", "test"} <= set(map(part_in_name, names)):
        return False
    first = texts[0]
    return text_format(first, settings, find_encoding(first, settings.encoding)) in ("lines", "html")


def _part_folders(files: list[File]) -> tuple[dict[File, str | None], Steps]:
    """Each file's part, and the folders left below the part's own. A class called `test` is not a part."""
    steps = _below_shared({file: file.name.split("/")[:-1] for file in files})
    tops = sorted({folders[0] for folders in steps.values() if folders})
    named = dict(zip(tops, parts_of(tops), strict=True))
    if not any(named.values()):
        return dict.fromkeys(files), steps
    inside = {file: folders for file, folders in steps.items() if folders}
    parts = {file: named[inside[file][0]] if file in inside else None for file in files}
    return parts, {file: folders[1:] for file, folders in steps.items()}


def _below_shared(steps: Steps) -> Steps:
    while len({folders[0] for folders in steps.values() if folders}) == 1 and (
        2 * sum(map(bool, steps.values())) > len(steps)
    ):
        steps = {file: folders[1:] for file, folders in steps.items()}
    return steps


def _label(folders: list[str]) -> str:
    return folders[0] if folders and folders[0].lower() not in _UNLABELLED else ""


def _base(file: File) -> str:
    return file.name.rsplit("/", 1)[-1]
