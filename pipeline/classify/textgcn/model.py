"""TextGCN (Yao et al. 2019), which also classifies documents that were not in its graph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pipeline.base.console import log
from pipeline.base.device import choose_device
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, read_versioned, write_json
from pipeline.classify.base import Classifier
from pipeline.classify.textgcn.export import top_words, write_embeddings
from pipeline.classify.textgcn.network import InductiveNetwork, Network, Readout, Sparse, TransductiveNetwork
from pipeline.classify.textgcn.settings import TextGCNSettings
from pipeline.classify.textgcn.training import FullBatchTrainer, Task
from pipeline.graph.graph import Graph, Lexicon, document_keys, find_keys
from pipeline.text.documents import Documents, Tokens
from pipeline.training.model import FitContext

FORMAT = 3  # 2 had no bias
_WEIGHTS = ("first", "second", "votes", "bias")


class TextGCN(Classifier[TextGCNSettings]):
    settings_class = TextGCNSettings

    lexicon: Lexicon
    weights: dict[str, Tensor]
    """`votes` [words, classes], and with direct votes a `bias` [classes]. A model that folds documents in also has
    `first`, the words' rows of W0, and `second`, W1. Transductive models do, and all those of format 1."""
    word_states: np.ndarray
    """[words, hidden] float16, the words' embeddings."""
    node_keys: np.ndarray
    """[documents] of a transductive graph; empty for an inductive one."""
    node_logits: np.ndarray
    """[documents, classes], likewise."""

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> None:
        graph = _graph_for(train, validation, context)
        trainer = self.trainer(graph, train, validation, context)
        trainer.fit()
        network = trainer.network
        del trainer  # frees the optimizer's moments
        self._freeze(graph, network)
        if self.settings.direct_votes and not graph.settings.transductive:
            self._add_direct_votes(train, validation)

    def trainer(
        self, graph: Graph, train: Documents, validation: Documents, context: FitContext
    ) -> FullBatchTrainer:
        """A new network on a graph that has these documents, ready for its first epoch."""
        settings = self.settings
        device = _sparse_device(settings.device)
        log.info("Training on %s.", device)
        self.lexicon = graph.lexicon()
        sizes = settings.hidden, len(self.labels)
        network: Network
        if graph.settings.transductive:
            words = len(graph.words)
            learned = find_keys(graph.keys, document_keys(train.tokens))
            held_out = find_keys(graph.keys, document_keys(validation.tokens))
            rows, loops = graph.document_rows()
            readout = Readout.of(rows[held_out], loops[held_out], words, device)
            network = TransductiveNetwork(
                graph.adjacency(), words, words + learned, sizes, settings.seed, device
            )
            validation_logits: Callable[[Tensor], Tensor] = partial(
                readout.logits, network.first, network.second
            )
        else:
            examples = self.lexicon.unit_rows(train.tokens)
            network = InductiveNetwork(graph.word_adjacency(), examples, sizes, settings.seed, device)
            validation_logits = Sparse(self.lexicon.unit_rows(validation.tokens), device).__matmul__
        targets = self.targets(train)
        validation_targets = self.targets(validation)
        task = Task(
            targets,
            self.class_weights(targets),
            validation_logits,
            lambda logits: self.validation_metrics(logits, validation_targets),
            len(validation),
        )
        return FullBatchTrainer(network, task, settings, context)

    @torch.no_grad()
    def _freeze(self, graph: Graph, network: Network) -> None:
        """Keep what prediction and export need, so that neither needs the graph."""
        words, states = network.words, network.states()
        self.weights = {"votes": network.votes(states)}
        self.word_states = states[:words].half().cpu().numpy()
        self.node_keys = graph.keys if graph.settings.transductive else graph.keys[:0]
        self.node_logits = np.empty((0, len(self.labels)), np.float32)
        if graph.settings.transductive:
            first = network.first.detach()
            self.weights |= {"first": first[:words].clone(), "second": network.second.detach()}
            nodes = Readout.of(*graph.document_rows(), words, first.device)
            self.node_logits = nodes.logits(**{**self.weights, "first": first}).cpu().numpy()

    def _add_direct_votes(self, train: Documents, validation: Documents) -> None:
        from pipeline.classify.textgcn.direct_votes import with_direct_votes  # imports numba

        rows = self.lexicon.unit_rows(Tokens.joined(train.tokens, validation.tokens))
        graph_votes = self.weights["votes"]
        votes = with_direct_votes(graph_votes.cpu().numpy(), rows, train, validation, self)
        self.weights["votes"] = torch.from_numpy(votes.of_words).to(graph_votes.device)
        self.weights["bias"] = torch.from_numpy(votes.bias).to(graph_votes.device)

    def logits(self, documents: Documents) -> np.ndarray:
        if "first" not in self.weights:
            votes = self.weights["votes"]  # [words, classes]
            rows = Sparse(self.lexicon.unit_rows(documents.tokens), votes.device)  # [documents, words]
            return (rows @ votes + self.weights.get("bias", 0)).cpu().numpy()
        logits = self._fold_in(documents.tokens, lambda rows: rows.logits(**self.weights))
        if len(self.node_keys):
            nodes = find_keys(self.node_keys, document_keys(documents.tokens))
            logits[nodes >= 0] = self.node_logits[nodes[nodes >= 0]]
        return logits

    def embed(self, documents: Documents) -> np.ndarray:
        """[documents, hidden], in the same space as `word_states`."""
        if "first" not in self.weights:
            return self.lexicon.unit_rows(documents.tokens) @ self.word_states.astype(np.float32)
        return self._fold_in(documents.tokens, lambda rows: rows.states(self.weights["first"]))

    def _fold_in(self, tokens: Tokens, compute: Callable[[Readout], Tensor]) -> np.ndarray:
        first = self.weights["first"]
        readout = Readout.of(*self.lexicon.fold_in(tokens), len(first), first.device)
        return compute(readout).cpu().numpy()

    def use_device(self, name: str) -> None:
        device = _sparse_device(name)
        self.weights = {key: tensor.to(device) for key, tensor in self.weights.items()}

    def caveat(self) -> str | None:
        return "transductive" if len(self.node_keys) else None

    def export(self, folder: Path, test: Documents) -> None:
        from pipeline.report.document_map import draw_document_map  # matplotlib is slow to import

        words = list(self.lexicon.index)
        states = self.embed(test)
        write_embeddings(folder / "word_embeddings.parquet", {"word": words}, self.word_states)
        write_embeddings(
            folder / "document_embeddings.parquet", {"id": test.ids, "label": test.labels}, states
        )
        votes = self.weights["votes"].cpu().numpy()
        write_json(folder / "top_words.json", top_words(words, self.labels, votes))
        title = "Test documents" + (", transductive" if self.caveat() else "")
        draw_document_map(folder / "documents.png", title, states, test.labels)

    def write(self, folder: Path) -> None:
        write_json(
            folder / "textgcn.json", {"format": FORMAT, "words": list(self.lexicon.index)}, indent=None
        )
        arrays = {name: getattr(self, name) for name in ("word_states", "node_keys", "node_logits")}
        arrays |= {name: tensor.cpu().numpy() for name, tensor in self.weights.items()}
        with atomic_file(folder / "textgcn.npz") as draft:
            np.savez(draft, idf=self.lexicon.idf, degrees=self.lexicon.degrees, **arrays)

    def read(self, folder: Path) -> None:
        words = read_versioned(folder / "textgcn.json", FORMAT)["words"]
        with np.load(folder / "textgcn.npz") as arrays:
            self.lexicon = Lexicon(
                {word: i for i, word in enumerate(words)}, arrays["idf"], arrays["degrees"]
            )
            self.weights = {name: torch.from_numpy(arrays[name]) for name in _WEIGHTS if name in arrays}
            self.word_states = arrays["word_states"]
            self.node_keys, self.node_logits = arrays["node_keys"], arrays["node_logits"]


def _sparse_device(name: str) -> torch.device:
    if name == "mps":
        raise MunseoError("TextGCN needs sparse products, which MPS lacks.", "Set `device: auto` or `cpu`.")
    return choose_device(name)


def _graph_for(train: Documents, validation: Documents, context: FitContext) -> Graph:
    """The stored graph if it is of these documents. Otherwise, as in cross-validation, one that is."""
    if context.features is None or not (context.features / "graph.json").exists():
        raise MunseoError(
            "TextGCN learns on a graph, and its `features` is not one.",
            "Add an entry under `graphs:` and put its name in the model's `features`.",
        )
    graph = Graph.load(context.features)
    keys = document_keys(train.tokens)
    if graph.settings.transductive:
        if np.isin(np.concatenate([keys, document_keys(validation.tokens)]), graph.keys).all():
            return graph
        tokens = Documents.joined(train, validation).tokens
    else:
        # A labelled node that is not trained on may be held out for scoring, and must not be seen.
        if np.array_equal(np.sort(keys), np.sort(graph.keys[graph.labelled])):
            return graph
        tokens = train.tokens
    from pipeline.graph.build import make_graph  # imports numba, which prediction does not need

    log.info("The stored graph is of other documents, so one is built from these %s.", f"{len(tokens):,}")
    return make_graph(tokens, np.ones(len(tokens), bool), graph.settings, context.language)
