"""Tokenize a prepared data set. Documents that an earlier run tokenized come from the cache."""

from contextlib import closing

from pipeline.base.console import log
from pipeline.base.files import atomic_folder, digest, read_json
from pipeline.cluster.connect import connected
from pipeline.cluster.settings import cluster_of
from pipeline.cluster.tokenize import spread_tokenizer
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.token_cache import TokenCache
from pipeline.text.tokenize_file import tokenize_file
from pipeline.text.tokenizers.table import make_tokenizer
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    prepared = workspace.prepared(name)
    card = read_json(prepared / "card.json")
    given = workspace.entry("datasets", name).get("tokenizer")
    kind, tokenizer = make_tokenizer(given, card["language"], f"datasets.{name}.tokenizer")
    tokenizer = tokenizer.located(workspace.locate)
    fingerprint = digest(read_json(workspace.checked("tokenize", name))["tokenizers"][kind])
    with connected(cluster_of(workspace.params)) as pool, atomic_folder(workspace.tokenized(name)) as draft:
        TextProcessor(card["language"], CleanSettings(**card["clean"]), kind, tokenizer).save(draft)
        spread, workers = (spread_tokenizer(pool, draft), pool.workers) if pool else (None, 1)
        with closing(
            TokenCache(workspace.state / "tokens" / f"{kind}-{fingerprint}.db", tokenizer, spread)
        ) as cache:
            tokenize_file(
                prepared / "documents.parquet", draft / "documents.parquet", cache.tokenize, workers
            )
    log.info("Tokenized %s texts with %s, and reused %s.", f"{cache.tokenized:,}", kind, f"{cache.reused:,}")
