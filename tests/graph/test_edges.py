import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.graph.build import make_graph
from pipeline.graph.graph import document_keys
from pipeline.graph.pmi import pmi_edges
from pipeline.graph.settings import GraphSettings
from pipeline.text.documents import Tokens, offsets
from tests.graph import oracle

CORPORA = st.lists(st.lists(st.sampled_from("abcdefg가나"), max_size=14), min_size=1, max_size=7).filter(any)
PRUNING = st.fixed_dictionaries(
    {},
    optional={
        "min_windows": st.integers(1, 3),
        "min_pmi": st.sampled_from([0.1, 0.6]),
        "neighbours": st.integers(1, 3),
    },
)


def graph_of(documents, **settings):
    given = GraphSettings(**{"min_count": 1, "stop_words": "none", **settings})
    return make_graph(oracle.tokens_of(documents), np.ones(len(documents), bool), given, "en")


@given(CORPORA, st.integers(2, 8), PRUNING, st.sampled_from([None, 4]))
@example([list("aab"), [], list("bcadcb"), ["e"]], 3, {}, None)
def test_the_adjacency_equals_the_oracle(documents, window, pruning, max_words):
    graph = graph_of(documents, window=window, max_words=max_words, **pruning)
    expected, _ = oracle.adjacency(documents, graph.words, window, **pruning)
    np.testing.assert_allclose(graph.adjacency().toarray(), expected, atol=1e-6)
    np.testing.assert_allclose(graph.document_rows()[0].toarray(), expected[len(graph.words) :], atol=1e-6)
    neighbours, found = (expected > 0).sum(1) - 1, graph.statistics()
    assert (found["nodes"], found["edges"]) == (len(expected), neighbours.sum() / 2)
    assert found["max_word_degree"] == neighbours[: len(graph.words)].max()
    assert found["mean_document_degree"] == pytest.approx(neighbours[len(graph.words) :].mean())


@given(CORPORA, st.lists(st.sampled_from("abcxyz"), max_size=8))
def test_a_new_document_is_weighed_by_the_graphs_idf_and_degrees(documents, new):
    graph = graph_of(documents)
    _, degrees = oracle.adjacency(documents, graph.words, 20)
    edges = oracle.tfidf([new], graph.words, documents)
    rows, loops = graph.lexicon().fold_in(oracle.tokens_of([new]))
    own = 1 + edges.sum()
    np.testing.assert_allclose(rows.toarray(), edges / np.sqrt(own * degrees[: len(graph.words)]), atol=1e-6)
    assert loops == pytest.approx([1 / own])
    unit = graph.lexicon().unit_rows(oracle.tokens_of([new])).toarray()
    np.testing.assert_allclose(unit, oracle.unit_rows([new], graph.words, documents), atol=1e-6)


def test_a_pair_counts_once_in_a_window():
    graph = graph_of([list("abab"), ["c"], ["d"]])
    assert graph.pmi.data == pytest.approx([math.log(1 * 3 / (1 * 1))])


def test_a_small_budget_gives_the_same_edges_or_a_remedy():
    documents = np.random.default_rng(0).integers(0, 200, (40, 30)).astype(str).tolist()
    whole = graph_of(documents).pmi
    enough = whole.nnz * 8 * 2.2 / 2**20  # a chunk is then about a seventh of the edges
    assert (graph_of(documents, memory_mb=enough).pmi != whole).nnz == 0
    with pytest.raises(MunseoError, match=r"outgrew `memory_mb.*neighbours"):
        graph_of(documents, memory_mb=enough / 2)
    assert graph_of(documents, memory_mb=enough / 2, neighbours=3).pmi.nnz <= 3 * 200


def test_80000_documents_of_60_words_stay_within_the_budget():
    words, settings = 5000, GraphSettings(memory_mb=128)
    ids = (np.random.default_rng(0).zipf(1.3, 80_000 * 60) % words).astype(np.int32)
    graph_of([["a", "b"]])  # compiling is not measured
    tracemalloc.start()
    edges = pmi_edges(ids, offsets(np.full(80_000, 60)), words, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert edges.nnz > 1_000_000
    assert peak < settings.memory_mb * 2**20 + 12 * len(ids)


def test_keys_follow_the_tokens_alone():
    keys = document_keys(oracle.tokens_of([["a", "b"], ["b", "a"], ["ab"], ["a b"], [], ["a", "b"]]))
    assert len(set(keys)) == 5
    assert keys[0] == keys[5] == document_keys(Tokens.from_lists([[["z"]], [["a"], ["b"]]]))[1]
