"""TextGCN's graph and epoch against plain versions of each, on the same data and threads.

Graph: from tokens in memory to all edge weights. The baseline keeps one Python dict of pair counts and
fills it window by window, and is given the vocabulary. The two results are checked to be equal. A second
row adds reading the tokenized file to both, and writing the graph to ours.
Epoch: one training step and one validation pass. The baseline is `torch.sparse.mm` on the full COO
adjacency, with the same sizes, dropout and optimizer. Compiling and first calls are left out of both.
"""

import math
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from benchmarks.corpora import arguments, language, splits, tokenized
from benchmarks.measure import print_table
from pipeline.base.locate import Locator
from pipeline.classify.textgcn.model import TextGCN
from pipeline.classify.textgcn.settings import TextGCNSettings
from pipeline.graph.build import build_graph, make_graph
from pipeline.graph.graph import Graph, document_keys, find_keys
from pipeline.graph.settings import GraphSettings
from pipeline.text.documents import Documents, Tokens
from pipeline.text.parquet import read_tokens
from pipeline.training.model import FitContext

EVERY_SPLIT = ("train", "validation", "test")
Edges = dict[tuple[int, int], float]


def plain_edges(tokens: Tokens, words: list[str], window: int) -> tuple[Edges, Edges]:
    """TF-IDF by (document, word) and PMI by (word, earlier word)."""
    index = {word: i for i, word in enumerate(words)}
    documents = [[index[word] for word in tokens.flat(i) if word in index] for i in range(len(tokens))]
    alone, windows = [0] * len(words), 0
    together: dict[tuple[int, int], int] = {}
    for document in filter(None, documents):
        for start in range(max(len(document) - window, 0) + 1):
            present = sorted(set(document[start : start + window]), reverse=True)
            windows += 1
            for word in present:
                alone[word] += 1
            for pair in combinations(present, 2):
                together[pair] = together.get(pair, 0) + 1
    pmi = {
        (a, b): math.log(ratio)
        for (a, b), count in together.items()
        if (ratio := count * windows / (alone[a] * alone[b])) > 1
    }
    holding = Counter(word for document in documents for word in set(document))
    tfidf = {
        (i, word): count * math.log(len(documents) / holding[word])
        for i, document in enumerate(documents)
        for word, count in Counter(document).items()
        if holding[word] < len(documents)
    }
    return tfidf, pmi


def check_equal(ours: sparse.csr_array, plain: Edges) -> None:
    expected = sparse.csr_array((list(plain.values()), tuple(np.array(list(plain)).T)), shape=ours.shape)
    if ours.nnz != expected.nnz or abs(ours - expected).max() > 1e-6 * expected.max():
        raise SystemExit("The two builders disagree.")


def textbook_epoch(
    graph: Graph, model: TextGCN, train: Documents, validation: Documents
) -> Callable[[], float]:
    settings, device, matrix = model.settings, torch.device(model.settings.device), graph.adjacency().tocoo()
    adjacency = torch.sparse_coo_tensor(
        torch.tensor(np.stack(matrix.coords)), torch.tensor(matrix.data), matrix.shape, check_invariants=True
    )
    adjacency = adjacency.coalesce().to(device)
    first, second = (
        torch.nn.init.xavier_uniform_(torch.empty(shape, device=device)).requires_grad_()
        for shape in ((matrix.shape[0], settings.hidden), (settings.hidden, len(model.labels)))
    )
    optimizer = torch.optim.Adam([first, second], settings.learning_rate, eps=settings.epsilon, fused=True)
    learned, held_out = (
        torch.tensor(
            np.stack(
                [len(graph.words) + find_keys(graph.keys, document_keys(part.tokens)), model.targets(part)]
            ),
            device=device,
        )
        for part in (train, validation)
    )

    def loss(nodes: torch.Tensor, targets: torch.Tensor, training: bool) -> torch.Tensor:
        states = functional.dropout(torch.sparse.mm(adjacency, first).relu(), settings.dropout, training)
        return functional.cross_entropy(
            torch.sparse.mm(adjacency, states @ second)[nodes], targets, ignore_index=-1
        )

    def epoch() -> float:
        optimizer.zero_grad()
        loss(learned[0], learned[1], training=True).backward()
        optimizer.step()
        with torch.no_grad():
            return loss(held_out[0], held_out[1], training=False).item()

    return epoch


def seconds(work: Callable[[], object], clock: Callable[[], float], repeats: int) -> float:
    """The median of some calls, after one that is not timed."""
    work()
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return statistics.median(times)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--set", default="r8")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument(
        "--cpu-time", action="store_true", help="CPU seconds, for one thread of a busy machine"
    )
    given = parser.parse_args()
    clock = time.process_time if given.cpu_time else time.perf_counter
    folder, settings = tokenized(given.set, given.data_dir), GraphSettings(preset="paper")
    path = folder / "documents.parquet"

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        stage = seconds(
            lambda: build_graph(path, settings, language(folder), Locator(out, out), out),
            clock,
            given.repeats,
        )
        graph = Graph.load(out)
    reading = seconds(lambda: read_tokens(path, EVERY_SPLIT), clock, given.repeats)
    tokens = read_tokens(path, EVERY_SPLIT)
    built = seconds(
        lambda: make_graph(tokens, graph.labelled, settings, language(folder)), clock, given.repeats
    )
    began = clock()
    tfidf, pmi = plain_edges(tokens, graph.words, settings.window)
    plain = clock() - began
    check_equal(graph.tfidf, tfidf)
    check_equal(graph.pmi, pmi)
    del tfidf, pmi

    train, validation, _ = splits(folder)
    model = TextGCN(TextGCNSettings(device=given.device))
    model.labels = sorted(set(filter(None, train.labels)))
    trainer = model.trainer(graph, train, validation, FitContext(language(folder)))
    ours = seconds(trainer.epoch, clock, given.repeats)  # both wait for the device, as they read a loss
    textbook = seconds(textbook_epoch(graph, model, train, validation), clock, given.repeats)

    rows = [
        ("Graph", plain, built),
        ("Graph, with its files", plain + reading, stage),
        (f"Epoch ({given.device})", textbook, ours),
    ]
    print_table(
        [
            f"{given.set.upper()}, torch threads: {torch.get_num_threads()}",
            "Baseline, s",
            "Munseo, s",
            "Times faster",
        ],
        ([name, f"{slow:.3g}", f"{fast:.3g}", f"{slow / fast:.1f}"] for name, slow, fast in rows),
    )


if __name__ == "__main__":
    main()
