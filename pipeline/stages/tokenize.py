"""Tokenize a prepared data set. Documents that an earlier run tokenized come from the cache."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.base.console import log
from pipeline.base.files import atomic_folder, digest, read_json, write_json
from pipeline.cluster.connect import connected
from pipeline.cluster.settings import cluster_of
from pipeline.cluster.tokenize import spread_tokenizer
from pipeline.stages.speed import tokenizing_seconds
from pipeline.text import tree
from pipeline.text.parquet import read_columns
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.token_cache import TokenCache
from pipeline.text.tokenize_file import letters_in, tokenize_file
from pipeline.text.tokenizers.jvm import expect_letters
from pipeline.text.tokenizers.table import make_tokenizer
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    prepared = workspace.prepared(name)
    card = read_json(prepared / "card.json")
    text = TextProcessor(card["language"], CleanSettings(**card["clean"]))
    needs = read_json(workspace.checked("tokenize", name))
    # Until some labelled rows validate, the first day's stages count the unlabelled ones.
    is_first_day = not card["counts"]["labelled_validation"]
    unlabelled = needs["unlabelled"] or is_first_day
    is_running = False
    with atomic_folder(workspace.tokenized(name)) as draft:
        columns = {"text": card["text_columns"], "title": _title_columns(card)}
        facts = {"way_of_reading": card["way_of_reading"], "unlabelled": unlabelled}
        write_json(draft / "columns.json", {**columns, **facts})
        for file_name in ("reviewed.json", tree.FILE_NAME):
            if (prepared / file_name).exists():
                shutil.copyfile(prepared / file_name, draft / file_name)
        if needs["tokenizers"]:
            is_running = _tokenize(workspace, name, text, needs["tokenizers"], draft, unlabelled)
        else:
            text.save(draft)
            tokenize_file(
                prepared / "documents.parquet", draft / "documents.parquet", None, unlabelled=unlabelled
            )
            log.info("No entry of %s reads tokens, so its text is not tokenized.", name)
    if is_running and (texts := read_columns(workspace.documents(name), ["test"], ["text"])["text"]):
        tokenizing_seconds(workspace, name, texts, again=True)


def _title_columns(card: dict[str, Any]) -> list[str]:
    return sorted({file["roles"]["title"] for file in card["files"] if "title" in file["roles"]})


def _tokenize(
    workspace: Workspace, name: str, text: TextProcessor, needs: dict[str, Any], draft: Path, unlabelled: bool
) -> bool:
    """Returns whether that started the tokenizer in this process."""
    given = workspace.entry("datasets", name).get("tokenizer")
    kind, tokenizer = make_tokenizer(given, text.language, f"datasets.{name}.tokenizer")
    tokenizer = tokenizer.located(workspace.locate)
    replace(text, tokenizer_name=kind, tokenizer=tokenizer).save(draft)
    path = workspace.state / "tokens" / f"{kind}-{digest(needs[kind])}.db"
    source = workspace.prepared(name) / "documents.parquet"
    expect_letters(letters_in(source))
    with connected(cluster_of(workspace.params)) as pool:
        spread = spread_tokenizer(pool, draft) if pool else None
        with closing(TokenCache(path, tokenizer, spread)) as cache:
            workers = pool.workers if pool else 1
            tokenize_file(source, draft / "documents.parquet", cache.tokenize, workers, unlabelled)
    log.info("Tokenized %s texts with %s, and reused %s.", f"{cache.tokenized:,}", kind, f"{cache.reused:,}")
    return bool(cache.tokenized) and not pool
