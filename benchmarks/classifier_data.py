"""The corpora and vectors of the classifier benchmarks that take more than a `datasets:` entry."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.corpora import CORPORA, WORK, arguments, language, read_rows, tokenized
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_folder, write_text
from pipeline.base.locate import Locator
from pipeline.embeddings.methods import method_class
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.text.parquet import read_tokens

# Each is an `embeddings:` entry. Those that are trained learn from the corpus's own train split.
VECTORS: dict[str, dict[str, Any]] = {
    "vectors_300d": {"method": "file", "source": "en/vectors_300d.txt.xz"},
    "word2vec": {"method": "word2vec"},
    "sg": {"method": "sg", "width": 200},
    "jamo": {"method": "jamo"},
    "kiwi": {"method": "kiwi"},
    "kiwi-word2vec": {"method": "word2vec", "pretrained": "kiwi"},
}


def classifier_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = arguments(description)
    parser.add_argument("--jar", help="CoreNLP's jar, to tokenize aclimdb")
    return parser


def _with_phrases(name: str, data_dir: Path) -> Iterator[dict[str, Any]]:
    yield from read_rows(data_dir / f"en/{name}_phrases.jsonl.xz")
    yield from (row for row in read_rows(data_dir / f"en/{name}.jsonl.xz") if row["split"] != "train")


def _sampled(name: str, data_dir: Path) -> Iterator[dict[str, Any]]:
    """As many training rows as the name ends in, drawn at random, and all the test rows."""
    whole, _, count = name.partition("-")
    rows = read_rows(data_dir / f"en/{whole}.jsonl.xz")
    yield from random.Random(0).sample([row for row in rows if row["split"] == "train"], int(count))
    yield from (row for row in rows if row["split"] == "test")


def _labelled(name: str, data_dir: Path) -> Iterator[dict[str, Any]]:
    return (row for row in read_rows(data_dir / "ko/ynat_500.jsonl.xz") if row.get("label"))


_DERIVED = {
    "sst2": _with_phrases,
    "r52-3000": _sampled,
    "20ng-3000": _sampled,
    "ynat_500-labelled": _labelled,
    "ynat_500_kiwi-labelled": _labelled,
}


def corpus(name: str, options: argparse.Namespace) -> Path:
    if (WORK / "tokenized" / name).exists():
        return WORK / "tokenized" / name
    if name in _DERIVED:
        rows = "".join(json.dumps(row) + "\n" for row in _DERIVED[name](name, options.data_dir))
        write_text(source := WORK / "sources" / f"{name}.jsonl", rows)
        return tokenized(name, options.data_dir, {**CORPORA[name.partition("-")[0]], "source": str(source)})
    if name == "aclimdb":
        if not options.jar:
            raise MunseoError("aclimdb is tokenized by CoreNLP.", "Name its jar with --jar.")
        tokenizer = {"name": "corenlp", "jar": str(Path(options.jar).resolve())}
        return tokenized(
            name, options.data_dir, {**CORPORA["mr"], "source": "en/aclimdb.jsonl.xz", "tokenizer": tokenizer}
        )
    return tokenized(name, options.data_dir)


def _graph(documents: Path, folder: Path) -> Path:
    if not folder.exists():
        with atomic_folder(folder) as draft:
            path = documents / "documents.parquet"
            build_graph(path, GraphSettings(), language(documents), Locator(WORK, WORK), draft)
    return folder


def vectors(kind: str, name: str, options: argparse.Namespace) -> Path | None:
    """The folder that a run's VECTORS names: none, `graph` for TextGCN, or an entry of `VECTORS`."""
    if kind == "none":
        return None
    if kind == "graph":
        return _graph(corpus(name, options), WORK / "features" / f"{name}-graph")
    entry = dict(VECTORS[kind])
    folder = WORK / "features" / (kind if "source" in entry else f"{name}-{kind}")
    if not folder.exists():
        method = method_class(entry.pop("method")).parse(entry, kind)
        tokens = read_tokens(corpus(name, options) / "documents.parquet", ["train"])
        with TemporaryDirectory() as scratch, atomic_folder(folder) as draft:
            method.build(tokens, Locator(options.data_dir, WORK), Path(scratch), lambda row: None).save(draft)
    return folder
