"""The public corpora, prepared and tokenized by the pipeline's own code and kept under benchmarks/work."""

import argparse
import csv
import json
import lzma
from pathlib import Path
from typing import Any

from pipeline.base.console import show_logs
from pipeline.base.files import atomic_folder, read_json
from pipeline.base.locate import Locator
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.text.parquet import read_documents

WORK = Path(__file__).parent / "work"


def _english(name: str, tokenizer: Any) -> dict[str, Any]:
    columns = {"text": "text", "label": "label", "title": "none", "split": "split"}
    return {"source": f"en/{name}.jsonl.xz", "language": "en", **columns, "tokenizer": tokenizer}


_SPACED = {"name": "whitespace", "lowercase": True}
_YNAT_500 = {"source": "ko/ynat_500.jsonl.xz", "text": "text", "label": "label", "split": "split"}

# Each is a `datasets:` entry, with paths relative to --data-dir.
CORPORA: dict[str, dict[str, Any]] = {
    **{name: _english(name, _SPACED) for name in ("r8", "r52", "trec", "sst2")},
    **{name: _english(name, "simple") for name in ("mr", "20ng")},
    "bbc": {"source": "sample:bbc"},
    "nsmc": {"source": {"train": "ko/ratings_train.txt.xz", "test": "ko/ratings_test.txt.xz"}},
    "ynat_500": _YNAT_500,
    "ynat_500_kiwi": {**_YNAT_500, "tokenizer": "kiwi"},
    "press": {
        "source": "ko/korea_kr_press.jsonl.xz",
        "text": "body",
        "title": "title",
        "label": "none",
        "split": "split",
    },
}


def arguments(description: str | None) -> argparse.ArgumentParser:
    show_logs()
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data-dir", type=Path, default=Path("../shared/data"), help="see docs/results.md")
    return parser


def read_rows(path: Path) -> list[dict[str, Any]]:
    """The rows of a .jsonl.xz file."""
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def read_nsmc(data_dir: Path, part: str) -> tuple[list[str], list[str]]:
    """The texts and the labels of NSMC's `train` or `test` part, without the empty reviews."""
    with lzma.open(data_dir / f"ko/ratings_{part}.txt.xz", "rt", encoding="utf-8", newline="\n") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        reviews = [row for row in rows if row["document"]]
    return [row["document"] for row in reviews], [row["label"] for row in reviews]


def tokenized(name: str, data_dir: Path, entry: dict[str, Any] | None = None) -> Path:
    """A folder like `data/tokenized/<name>`, built at the first call. `entry` defines a corpus not in the table."""
    folder = WORK / "tokenized" / name
    if not folder.exists():
        from pipeline.corpus.prepare import prepare
        from pipeline.corpus.settings import DatasetSettings
        from pipeline.text.processor import TextProcessor
        from pipeline.text.tokenize_file import tokenize_file
        from pipeline.text.tokenizers.table import make_tokenizer

        entry = dict(entry or CORPORA[name])
        given, locate = entry.pop("tokenizer", None), Locator(data_dir, WORK / "downloads")
        settings, prepared = DatasetSettings.parse(entry, name), WORK / "prepared" / name
        with atomic_folder(prepared) as draft:
            card = prepare(settings, locate, draft)
        kind, tokenizer = make_tokenizer(given, card["language"], name)
        tokenizer = tokenizer.located(locate)
        with atomic_folder(folder) as draft:
            tokenize_file(prepared / "documents.parquet", draft / "documents.parquet", tokenizer.tokenize)
            TextProcessor(card["language"], settings.clean, kind, tokenizer).save(draft)
    return folder


def splits(folder: Path, having: str = "label") -> tuple[Documents, Documents, Documents]:
    path = folder / "documents.parquet"
    train, validation, test = (
        read_documents(path, [part], having) for part in ("train", "validation", "test")
    )
    return train, validation, test


def language(folder: Path) -> Language:
    return read_json(folder / "text.json")["language"]
