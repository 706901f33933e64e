"""`munseo inspect`: how a file is read, and what is in it."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.cli import options

if TYPE_CHECKING:
    from pipeline.corpus.documents import DatasetReader

_MAX_SHOWN = 20


def inspect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, archives or URLs.")],
    rows: Annotated[bool, typer.Option("--rows", help="Print the records as JSON Lines.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the data card as JSON.")] = False,
    text: options.Text = None,
    label: options.Label = None,
    level: options.Level = None,
    label_separator: options.LabelSeparator = None,
    where: options.Where = None,
    title: options.Title = None,
    id_: options.Id = None,
    split: options.Split = None,
    language: options.Language = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    format_: options.Format = None,
) -> None:
    """Say how a file is read and what is in it."""
    from pipeline.base.locate import Locator
    from pipeline.corpus.documents import DatasetReader
    from pipeline.corpus.guess import parts_by_name
    from pipeline.corpus.settings import DatasetSettings

    entry = options.given(text=text, label=label, title=title, id=id_, split=split, language=language)
    entry |= options.given(sheet=sheet, encoding=encoding, separator=separator, header=header, format=format_)
    entry |= options.given(levels=level, label_separator=label_separator) | options.where(where)
    settings = DatasetSettings.parse({"source": parts_by_name(paths), **entry}, "inspect")
    with TemporaryDirectory(prefix="munseo-") as scratch:
        locate = Locator(Path(), Path(scratch))
        if rows:
            _print_rows(DatasetReader(settings, locate))
            return
        from pipeline.corpus.prepare import build

        card = build(settings, locate, Path(scratch))
        if as_json:
            print(json.dumps(card, ensure_ascii=False, indent=1))
        else:
            print("\n".join([*_describe(card), *_first_rejects(Path(scratch) / "rejects.csv")]))


def _print_rows(documents: "DatasetReader") -> None:
    """Cleaned, but neither deduplicated nor split, so that the output streams."""
    from pipeline.corpus.documents import Rejection
    from pipeline.text.labels import split_labels

    count: Counter[type] = Counter()
    for item in documents:
        count[type(item)] += 1
        if not isinstance(item, Rejection):
            record: dict[str, Any] = {
                "id": item.id,
                "text": item.text,
                "label": item.label,
                "title": item.title,
            }
            if documents.settings.multi_label:
                record["label"] = split_labels(item.label)
            print(json.dumps(record, ensure_ascii=False))
        elif count[Rejection] <= _MAX_SHOWN:
            log.warning("%s, row %d, is rejected: %s.", item.file, item.row, item.reason)
    if count[Rejection] > _MAX_SHOWN:
        log.warning("%s rows are rejected in all.", f"{count[Rejection]:,}")
    for warning in documents.warnings:
        log.warning("%s", warning)
    if count.total() == count[Rejection]:
        raise MunseoError(
            f"There are no documents in {', '.join(documents.settings.sources())}.",
            "Check that its text column has values.",
        )


def _describe(card: dict[str, Any]) -> Iterator[str]:
    from pipeline.corpus.card import describe_parts

    for file in card["files"][:_MAX_SHOWN]:
        yield file["file"]
        yield from _describe_file(file)
    if len(card["files"]) > _MAX_SHOWN:
        yield f"and {len(card['files']) - _MAX_SHOWN:,} more files"
    counts = card["counts"]
    made = card["split"]["made"]
    yield ""
    yield _line("Language", card["language"])
    fates = {"documents": counts["documents"], "rejected": counts["rejected"]}
    if counts["filtered"]:
        fates["left out by --where"] = counts["filtered"]
    yield _line("Rows", f"{counts['rows']:,}: {_counted(fates)}")
    yield _line("Labels", _counted({kind: counts[kind] for kind in ("labelled", "unlabelled")}))
    if card["rejected"]:
        yield _line("Rejected", _counted(card["rejected"]))
    how = f" ({' and '.join(made)} made by the {card['split']['method']} method)" if made else ""
    yield _line("Split", describe_parts(counts) + how)
    for unit, spread in card["lengths"].items():
        yield _line(unit.capitalize(), ", ".join(f"{name} {value:,}" for name, value in spread.items()))
    copies = "{dropped:,} dropped; {copies:,} copies and {near_copies:,} near-copies kept"
    yield _line("Duplicates", copies.format(**card["duplicates"]))
    yield _line("Conflicts", f"{card['conflicts']['texts']:,} texts with more than one label")
    leaks = {part: sum(kinds.values()) for part, kinds in card["leakage"].items()}
    yield _line("Leakage", f"{_counted(leaks)} documents with a copy or near-copy in the training data")
    if "levels" in card:
        yield _line("Levels", ", ".join(f"{level} ({size:,})" for level, size in card["levels"].items()))
    yield from _describe_classes(card["classes"])
    if card["warnings"]:
        yield "\nWarnings"
        yield from (f"- {warning}" for warning in card["warnings"])


def _describe_file(file: dict[str, Any]) -> Iterator[str]:
    for key in ("format", "encoding", "sheet"):
        if key in file:
            yield _line(f"  {key}", file[key])
    if "document_files" in file:
        yield _line("  files", f"{file['document_files']:,}, with a document each")
    if "encodings" in file:
        yield _line("  encoding", _counted(file["encodings"]))
    if file.get("separator"):
        yield _line("  separator", "tab" if file["separator"] == "\t" else repr(file["separator"]))
    if "header_end" in file:
        yield _line("  header", f"rows {file['header']} to {file['header_end']}")
    elif "header" in file:
        yield _line("  header", f"row {file['header']}" if file["header"] else "none")
    for skipped in file.get("above_header", []):
        yield _line("  above it", repr(skipped[:80]))
    yield _line("  columns", ", ".join(file["columns"]))
    for role, columns in file["roles"].items():
        yield _line(f"  {role}", " + ".join(columns) if isinstance(columns, list) else columns)


def _describe_classes(classes: dict[str, dict[str, int]]) -> Iterator[str]:
    sizes = Counter({label: sum(parts.values()) for label, parts in classes.items()})
    if not sizes:
        yield _line("Classes", "none")
        return
    yield f"\n{'share':>7}{'train':>11}{'validation':>12}{'test':>11}  class ({len(sizes):,})"
    for label, size in sizes.most_common(3 * _MAX_SHOWN):
        train, validation, test = classes[label].values()
        yield f"{size / sizes.total():>7.1%}{train:>11,}{validation:>12,}{test:>11,}  {label}"
    if len(sizes) > 3 * _MAX_SHOWN:
        yield "--json lists the smaller classes too."


def _first_rejects(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        faults = list(islice((row for row in csv.DictReader(file) if row["reason"] != "duplicate"), 5))
    if faults:
        yield "\nFirst rejected rows"
    for row in faults:
        yield f"- {row['file']}, row {row['row']}: {row['reason']}: {row['content'][:60]!r}"


def _line(name: str, value: str) -> str:
    return f"{name:<13}{value}"


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
