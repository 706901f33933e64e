"""Park et al.'s three tests of word vectors: similarity, analogy, and a classifier on frozen vectors."""

import importlib.util
import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.arrays import unit
from pipeline.base.console import log
from pipeline.base.files import write_json
from pipeline.base.locate import Locator
from pipeline.embeddings.base import Method
from pipeline.embeddings.questions import read_analogies, read_labelled, read_pairs
from pipeline.embeddings.vectors import Vectors

FORMAT = 1

Tokenize = Callable[[Sequence[str]], list[list[list[str]]]]

_ENGLISH = {"similarity": "wordsim353.tsv", "analogy": "questions-words.txt"}


def evaluate(
    vectors: Vectors,
    settings: Method,
    language: str,
    locate: Locator,
    folder: Path,
    tokenize: Tokenize | None = None,
) -> dict[str, float]:
    """Run the tests that `settings` has files for. The details go to `folder/evaluation.json`.

    `tokenize` splits the probe's texts, and should be what split the vectors' corpus. Default: `simple`.
    """
    metrics: dict[str, float] = {}
    details: dict[str, Any] = {}
    if path := _file("similarity", settings, language, locate):
        scores, details["similarity"] = similarity(vectors, read_pairs(path))
        metrics |= scores
    if path := _file("analogy", settings, language, locate):
        scores, details["analogy"] = analogy(vectors, read_analogies(path))
        metrics |= scores
    if settings.probe:
        from pipeline.embeddings.probe import probe
        from pipeline.text.tokenizers.simple import SimpleTokenizer

        texts, labels = read_labelled(
            locate(settings.probe.source), settings.probe.text, settings.probe.label
        )
        documents = (tokenize or SimpleTokenizer().tokenize)(texts)
        metrics |= probe(vectors, [list(chain.from_iterable(d)) for d in documents], labels, settings.probe)
    write_json(folder / "evaluation.json", {"format": FORMAT, "metrics": metrics, **details})
    return metrics


def _file(kind: str, settings: Method, language: str, locate: Locator) -> Path | None:
    """The file that the settings name for a test, or else gensim's for English."""
    if source := getattr(settings, kind):
        return locate(source)
    if language != "en":
        return None
    spec = importlib.util.find_spec("gensim")  # finds its files without the second that importing it takes
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("gensim, which holds the English evaluation sets, is not installed")
    return Path(spec.origin).parent / "test" / "test_data" / _ENGLISH[kind]


def similarity(
    vectors: Vectors, pairs: Sequence[tuple[str, str, float]]
) -> tuple[dict[str, float], list[dict[str, Any]]]:
    """Spearman's correlation of cosines with people's scores, and each pair's cosine.

    Every pair counts, so that vocabularies can be compared: one with an unknown word has cosine 0.
    """
    firsts, seconds, scores = zip(*pairs, strict=True)
    a, has_a = vectors.lookup(firsts)
    b, has_b = vectors.lookup(seconds)
    cosines = (unit(a) * unit(b)).sum(axis=1)
    metrics = {"similarity_coverage": float((has_a & has_b).mean())}
    if np.ptp(cosines) > 0:
        metrics["similarity"] = float(np.corrcoef(_ranks(cosines), _ranks(np.array(scores)))[0, 1])
    else:
        log.warning("There is no similarity score: the vectors tell none of the file's word pairs apart.")
    rows = [
        {"words": [first, second], "score": score, "cosine": round(cosine, 4)}
        for (first, second, score), cosine in zip(pairs, cosines.tolist(), strict=True)
    ]
    return metrics, rows


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks. Importing SciPy's would take a second."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def analogy(
    vectors: Vectors, groups: dict[str, list[list[str]]]
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Each group's mean of 1 − cos(b − a + c, d) over unit vectors, and its size and coverage.

    Lower is better. An unknown word is a zero vector, so an unknown d is at distance 1. Undertrained
    vectors all point one way and so seem perfect; `analogy_chance`, the distance to any d of the group,
    shows that.
    """
    metrics: dict[str, float] = {}
    details = {}
    for group, questions in groups.items():
        rows, found = vectors.lookup(list(chain.from_iterable(questions)))
        a, b, c, d = unit(rows).reshape(len(questions), 4, -1).transpose(1, 0, 2)
        guesses = unit(b - a + c)
        distance = float(np.mean(1 - (guesses * d).sum(axis=1)))
        chance = float(1 - guesses.mean(axis=0) @ d.mean(axis=0))
        name = "analogy_" + re.sub(r"\W+", "_", group)[:100].strip("_")  # what MLflow accepts
        while name in metrics or name in ("analogy_coverage", "analogy_chance"):
            name += "_"
        metrics[name] = distance
        coverage = float(found.reshape(-1, 4).all(axis=1).mean())
        details[group] = {
            "questions": len(questions),
            "distance": distance,
            "chance": chance,
            "coverage": coverage,
        }
    sizes = [group["questions"] for group in details.values()]
    for key in ("coverage", "chance"):
        metrics[f"analogy_{key}"] = float(np.average([g[key] for g in details.values()], weights=sizes))
    return metrics, details
