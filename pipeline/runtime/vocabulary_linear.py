"""Scores the linear models of formats 1 and 2, which list their n-grams in a vocabulary."""

from collections import Counter
from pathlib import Path

import numpy as np

from pipeline.base.files import read_json
from pipeline.runtime.scorer import Scorer
from pipeline.text.documents import Documents

_LETTERS_READ = 20_000  # of one document


def _ngrams(documents: Documents, row: int, kind: str, longest: int) -> list[str]:
    sizes = range(1, longest + 1)
    if kind == "words":
        tokens = documents.tokens.flat(row)
        return [" ".join(tokens[i : i + n]) for n in sizes for i in range(len(tokens) - n + 1)]
    text = f" {documents.texts[row][:_LETTERS_READ].lower()} "
    return [text[i : i + n] for n in sizes for i in range(len(text) - n + 1)]


class VocabularyScorer(Scorer):
    thread_safe = True

    def read(self, folder: Path) -> None:
        self.longest: dict[str, int] = {}
        self.columns: dict[str, dict[str, int]] = {}
        for kind, part in read_json(folder / "vocabulary.json").items():
            first = sum(map(len, self.columns.values()))
            self.longest[kind] = part["longest"]
            self.columns[kind] = {ngram: column for column, ngram in enumerate(part["ngrams"], first)}
        self.reads_tokens = "words" in self.columns
        with np.load(folder / "weights.npz") as arrays:
            self.idf, self.weight, self.bias = arrays["idf"], arrays["weight"], arrays["bias"]

    def logits(self, documents: Documents) -> np.ndarray:
        """Features are (1 + ln count) × IDF. Each kind is scaled to the same length, and the whole to 1."""
        logits = np.zeros((len(documents), len(self.labels)), np.float32)
        for kind, known in self.columns.items():
            for row in range(len(documents)):
                counts = Counter(map(known.get, _ngrams(documents, row, kind, self.longest[kind])))
                counts.pop(None, None)
                if columns := list(counts):
                    values = (1 + np.log(list(counts.values()))) * self.idf[columns]
                    logits[row] += values @ self.weight[columns] / np.linalg.norm(values)
        return logits / len(self.columns) ** 0.5 + self.bias
