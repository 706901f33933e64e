"""The graph, its stored form, and the edges of a document that is not in it."""

import hashlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from pipeline.base.files import atomic_file, read_versioned, write_json
from pipeline.graph.settings import GraphSettings
from pipeline.text.documents import Tokens

FORMAT = 1
_CSR_PARTS = ("data", "indices", "indptr")


def document_keys(tokens: Tokens) -> np.ndarray:
    """A hash of each document's tokens, [documents] uint64. It is the same in any batch or process."""
    ended = pa.array([word.encode() + b"\xff" for word in tokens.words], pa.large_binary())  # no UTF-8 has FF
    _, starts, data = ended.take(tokens.ids).buffers()
    text = memoryview(data)
    bounds = np.frombuffer(starts, np.int64)[tokens.token_starts].tolist()
    hashes = (hashlib.sha256(text[start:end]).digest()[:8] for start, end in pairwise(bounds))
    return np.frombuffer(b"".join(hashes), "<u8")


def find_keys(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The first position in `known` of each wanted key, or -1, [wanted]."""
    distinct, first = np.unique(known, return_index=True)
    place = np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
    return np.where(distinct[place] == wanted, first[place], -1)


def encode(tokens: Tokens, index: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The tokens that `index` has, as its numbers [tokens], and where documents start [documents + 1]."""
    ids = np.array([index.get(word, -1) for word in tokens.words], np.int32)[tokens.ids]
    kept = np.flatnonzero(ids >= 0)
    return ids[kept], np.searchsorted(kept, tokens.token_starts)


def count_words(ids: np.ndarray, starts: np.ndarray, words: int) -> sparse.csr_array:
    """How often each word occurs in each document, [documents, words], from what `encode` gives."""
    parts = np.ones(len(ids), np.float32), ids.copy(), starts.astype(np.int32)
    counts = sparse.csr_array(parts, shape=(len(starts) - 1, words)).tocsc()  # sorts in linear time
    counts.sum_duplicates()
    return counts.tocsr()


def tfidf_weights(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Turn counts into count × ln(N / df), in place. A word of every document gets no edge."""
    counts.data *= idf[counts.indices]
    counts.eliminate_zeros()
    return counts


def degrees(edges: sparse.csr_array) -> np.ndarray:
    """The summed weights of each row's edges and its self-loop, [rows]."""
    return 1 + edges @ np.ones(edges.shape[1])


def normalize(edges: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """Divide each weight by the root of the degrees at its two ends, in place."""
    scale = np.repeat((rows**-0.5).astype(np.float32), np.diff(edges.indptr))
    scale *= (columns**-0.5).astype(np.float32)[edges.indices]
    edges.data *= scale
    return edges


@dataclass(frozen=True, eq=False)
class Lexicon:
    """All that it takes to join a new document to a graph's words."""

    index: dict[str, int]
    idf: np.ndarray
    """Each word's inverse document frequency, [words]."""
    degrees: np.ndarray
    """Each word's degree in the graph, [words]. A new document does not change them."""

    def fold_in(self, tokens: Tokens) -> tuple[sparse.csr_array, np.ndarray]:
        """The documents' rows of Â: their edges to words [documents, words] and self-loops [documents]."""
        ids, starts = encode(tokens, self.index)
        edges = tfidf_weights(count_words(ids, starts, len(self.index)), self.idf)
        own = degrees(edges)
        return normalize(edges, own, self.degrees), (1 / own).astype(np.float32)

    def unit_rows(self, tokens: Tokens) -> sparse.csr_array:
        """The documents' edges to words, (1 + ln count) × IDF, scaled to length 1. [documents, words]"""
        counts = count_words(*encode(tokens, self.index), len(self.index))
        counts.data = 1 + np.log(counts.data)
        edges = tfidf_weights(counts, self.idf)
        edges.data /= np.repeat(np.sqrt((edges * edges).sum(axis=1)), np.diff(edges.indptr))
        return edges


@dataclass(frozen=True, eq=False)
class Graph:
    """The TF-IDF and PMI edges of a corpus. Nodes are numbered words first, then documents."""

    settings: GraphSettings
    words: list[str]
    idf: np.ndarray
    """Each word's inverse document frequency, [words]."""
    tfidf: sparse.csr_array
    """The document–word edges, [documents, words]."""
    pmi: sparse.csr_array
    """The lower triangle of the word–word edges, [words, words]."""
    keys: np.ndarray
    """The hashes from `document_keys`, [documents]."""
    labelled: np.ndarray
    """Whether each document has a label, [documents]. The labels themselves are not stored."""

    def word_degrees(self) -> np.ndarray:
        """The summed weights of each word's edges and its self-loop, [words]."""
        return degrees(self.pmi) + degrees(self.pmi.T) + degrees(self.tfidf.T) - 2  # one self-loop

    def lexicon(self) -> Lexicon:
        """The part of the graph that predicting for new documents needs."""
        return Lexicon({word: i for i, word in enumerate(self.words)}, self.idf, self.word_degrees())

    def _among_words(self) -> sparse.csr_array:
        upper = self.pmi.T.tocsr()  # transposing also sorts each row
        return upper.T.tocsr() + (upper + sparse.eye_array(len(self.words), dtype=np.float32, format="csr"))

    def word_adjacency(self) -> sparse.csr_array:
        """The block of Â that joins words to words, [words, words]."""
        own = self.word_degrees()
        return normalize(self._among_words(), own, own)

    def adjacency(self) -> sparse.csr_array:
        """Â = D^-1/2 A D^-1/2 [nodes, nodes], where A has one self-loop a node (equation 3)."""
        loops = sparse.eye_array(self.tfidf.shape[0], dtype=np.float32, format="csr")
        blocks = [[self._among_words(), self.tfidf.T.tocsr()], [self.tfidf, loops]]
        whole = sparse.block_array(blocks, format="csr")
        own = np.concatenate([self.word_degrees(), degrees(self.tfidf)])
        return normalize(whole, own, own)

    def document_rows(self) -> tuple[sparse.csr_array, np.ndarray]:
        """The documents' rows of Â [documents, nodes], and the self-loops in them [documents]."""
        own = degrees(self.tfidf)
        loops = (1 / own).astype(np.float32)
        to_words = normalize(self.tfidf.copy(), own, self.word_degrees())
        return sparse.hstack([to_words, sparse.diags_array(loops, format="csr")], format="csr"), loops

    def statistics(self) -> dict[str, float]:
        """Count nodes, edges and neighbours. Each edge counts once, and self-loops not at all."""
        documents, words = self.tfidf.shape
        of_documents = np.diff(self.tfidf.indptr)
        of_words = np.diff(self.pmi.indptr) + sum(
            np.bincount(edges.indices, minlength=words) for edges in (self.pmi, self.tfidf)
        )
        return {
            "nodes": documents + words,
            "documents": documents,
            "words": words,
            "edges": self.tfidf.nnz + self.pmi.nnz,
            "document_word_edges": self.tfidf.nnz,
            "word_word_edges": self.pmi.nnz,
            "mean_document_degree": float(of_documents.mean()),
            "max_document_degree": int(of_documents.max()),
            "mean_word_degree": float(of_words.mean()),
            "max_word_degree": int(of_words.max()),
            "isolated_documents": int((of_documents == 0).sum()),
        }

    def save(self, folder: Path, statistics: dict[str, float]) -> None:
        """Write `edges.npz` and `graph.json` into `folder`."""
        arrays = {
            f"{name}_{part}": getattr(edges, part)
            for name, edges in (("tfidf", self.tfidf), ("pmi", self.pmi))
            for part in _CSR_PARTS
        }
        with atomic_file(folder / "edges.npz") as draft:
            np.savez(draft, idf=self.idf, keys=self.keys, labelled=self.labelled, **arrays)
        head = {"format": FORMAT, "settings": self.settings.model_dump(mode="json"), "statistics": statistics}
        write_json(folder / "graph.json", {**head, "words": self.words})

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the graph that `save` wrote."""
        head = read_versioned(folder / "graph.json", FORMAT)
        words = head["words"]
        with np.load(folder / "edges.npz") as arrays:

            def edges(name: str, rows: int) -> sparse.csr_array:
                parts = tuple(arrays[f"{name}_{part}"] for part in _CSR_PARTS)
                return sparse.csr_array(parts, shape=(rows, len(words)))

            tfidf = edges("tfidf", len(arrays["keys"]))
            pmi = edges("pmi", len(words))
            settings = GraphSettings.parse(head["settings"], str(folder))
            return cls(settings, words, arrays["idf"], tfidf, pmi, arrays["keys"], arrays["labelled"])
