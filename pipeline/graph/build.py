"""Build the graph of a tokenized data set."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.console import log
from pipeline.base.locate import Locator
from pipeline.graph.graph import Graph, count_words, document_keys, encode, tfidf_weights
from pipeline.graph.pmi import pmi_edges
from pipeline.graph.settings import GraphSettings
from pipeline.graph.words import choose_words, load_stop_words
from pipeline.text.documents import Tokens
from pipeline.text.normalize import Language
from pipeline.text.parquet import read_tokens


def make_graph(tokens: Tokens, labelled: np.ndarray, settings: GraphSettings, language: Language) -> Graph:
    """Build the graph of exactly these documents. `settings` may not name a stop word file."""
    words = choose_words(tokens, settings, language)
    ids, starts = encode(tokens, {word: i for i, word in enumerate(words)})
    counts = count_words(ids, starts, len(words))
    idf = np.log(len(tokens) / np.bincount(counts.indices)).astype(np.float32)
    pmi = pmi_edges(ids, starts, len(words), settings)
    return Graph(settings, words, idf, tfidf_weights(counts, idf), pmi, document_keys(tokens), labelled)


def build_graph(
    documents: Path, settings: GraphSettings, language: Language, locate: Locator, folder: Path
) -> dict[str, float]:
    """Fill `folder` with the graph of the splits that the mode allows, and return its statistics."""
    splits = ["train", "validation", "test"] if settings.transductive else ["train"]
    tokens = read_tokens(documents, splits)
    with pq.ParquetFile(documents) as file:
        rows = file.read(["label", "split"])
    in_graph = np.isin(rows["split"].to_numpy(), splits)
    labelled = rows["label"].is_valid().to_numpy()[in_graph]
    graph = make_graph(tokens, labelled, load_stop_words(settings, locate), language)
    statistics = graph.statistics()
    graph.save(folder, statistics)
    log.info(
        "{mode} graph: {nodes:,} nodes ({documents:,} documents, {words:,} words) and {edges:,} edges "
        "({document_word_edges:,} TF-IDF, {word_word_edges:,} PMI). Mean degree: documents "
        "{mean_document_degree:,.1f} (most {max_document_degree:,}), words {mean_word_degree:,.1f} "
        "(most {max_word_degree:,}).".format(
            mode="Transductive" if settings.transductive else "Inductive", **statistics
        )
    )
    if statistics["isolated_documents"]:
        log.warning("Documents with no word in the graph: %s.", f"{statistics['isolated_documents']:,}")
    return statistics
