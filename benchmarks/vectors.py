"""Park et al.'s tables on Korean Wikipedia: five models beside Kiwi's vectors, and the comparison of n-gram sizes.

Each model's scores are kept under --work, so a run that was stopped goes on where it was.
"""

import argparse
import tempfile
import time
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

from benchmarks.measure import print_table
from benchmarks.vectors_data import ANALOGY, SIMILARITY, WORK, kowiki
from pipeline.base.compute import cores
from pipeline.base.console import log, show_logs
from pipeline.base.files import digest, read_json, write_json
from pipeline.base.locate import Locator
from pipeline.embeddings.base import ProbeTraining
from pipeline.embeddings.evaluate import evaluate
from pipeline.embeddings.kiwi_vectors import kiwi_vectors
from pipeline.embeddings.methods import method_class
from pipeline.embeddings.questions import read_labelled
from pipeline.embeddings.vectors import Vectors
from pipeline.text.documents import Tokens
from pipeline.text.tokenizers.simple import SimpleTokenizer

MODELS = ["sg", "ch", "jm", "ch4+jm", "ch6+jm"]
PAPER = {  # trained on 120 million words
    "similarity": [0.599, 0.658, 0.671, 0.677, 0.677],
    "analogy_syn1_case": [0.521, 0.422, 0.228, 0.212, 0.210],
    "analogy_syn2_tense": [0.597, 0.559, 0.421, 0.415, 0.414],
    "probe_accuracy": [0.7615, 0.7626, 0.7653, 0.7628, 0.7654],
}
SYLLABLE_SIZES, JAMO_SIZES = [(1, 2), (1, 4), (1, 6)], [(3, 4), (3, 5), (3, 6)]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.locate = Locator(options.data_dir, options.work)

    @cached_property
    def tokens(self) -> Tokens:
        return kowiki(self.options.data_dir, self.options.work, self.options.articles)

    @cached_property
    def reviews(self) -> tuple[list[list[str]], list[str]]:
        """NSMC without punctuation, as in the paper."""
        texts, labels = read_labelled(self.locate("ko/ratings_train.txt.xz"), "document", "label")
        documents = SimpleTokenizer().tokenize(texts[: self.options.reviews])
        words = [[word for word in chain.from_iterable(d) if word.isalnum()] for d in documents]
        return words, labels[: self.options.reviews]

    def scores(self, method: str, with_probe: bool = False, **given: Any) -> dict[str, float]:
        options = self.options
        trained = method in MODELS
        if trained:
            given = {"epochs": options.epochs, **given}
        settings = method_class(method).parse({"similarity": SIMILARITY, "analogy": ANALOGY, **given}, method)
        key = digest([settings.model_dump(), options.articles, options.reviews])
        path = options.work / f"scores-{key}.json"
        scores = read_json(path) if path.exists() else {}
        if scores and (not with_probe or "probe_accuracy" in scores):
            return scores
        with tempfile.TemporaryDirectory() as scratch:
            tokens = self.tokens if trained else None
            log.info("%s %s, %d threads", method, given or "", options.threads)
            began = time.perf_counter()
            if tokens is None:
                vectors = kiwi_vectors()
            else:
                threaded = settings.model_copy(update={"threads": options.threads})
                vectors = threaded.build(tokens, self.locate, Path(scratch), lambda row: log.info("%s", row))
            scores = {"seconds": time.perf_counter() - began, "megabytes": vectors.table.nbytes / 2**20}
            scores |= evaluate(vectors, settings, "ko", self.locate, Path(scratch))
        write_json(path, scores)
        if with_probe:
            scores |= self._probe(vectors)
            write_json(path, scores)
        log.info("%s", {name: round(value, 4) for name, value in scores.items()})
        return scores

    def _probe(self, vectors: Vectors) -> dict[str, float]:
        from pipeline.embeddings.probe import probe

        return probe(vectors, *self.reviews, ProbeTraining(device=self.options.device))


def models_table(bench: Bench, models: list[str], with_probe: bool) -> None:
    results = [bench.scores(model, with_probe) for model in models]
    rows = []
    for metric in dict.fromkeys(chain.from_iterable(results)):
        form = ".0f" if metric in ("seconds", "megabytes") else ".3f"
        rows.append([metric, *(format(r[metric], form) if metric in r else "" for r in results)])
        if metric in PAPER:
            of_model = {model: f"{figure:.3f}" for model, figure in zip(MODELS, PAPER[metric], strict=True)}
            rows.append([f"{metric}, paper", *(of_model.get(model, "") for model in models)])
    print_table(["", *models], rows)


def sizes_table(bench: Bench) -> None:
    rows = []
    for syllables, jamo in product(SYLLABLE_SIZES, JAMO_SIZES):
        if syllables != (1, 4) and jamo != (3, 5):  # one range varies at a time, from ch4+jm
            continue
        scores = bench.scores("jamo", syllable_ngrams=syllables, jamo_ngrams=jamo)
        groups = [
            [v for k, v in scores.items() if k.startswith(f"analogy_{kind}")] for kind in ("sem", "syn")
        ]
        figures = [scores["similarity"], *(sum(group) / len(group) for group in groups)]
        rows.append([*(f"{low}–{high}" for low, high in (syllables, jamo)), *(f"{x:.3f}" for x in figures)])
    print_table(["Syllable n", "Jamo n", "Similarity", "Semantic distance", "Syntactic distance"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--models", nargs="+", choices=[*MODELS, "kiwi"], default=[*MODELS, "kiwi"])
    parser.add_argument("--sizes", action="store_true", help="also compare n-gram sizes: three more models")
    parser.add_argument("--probe", action="store_true", help="also train the NSMC LSTM on each model")
    parser.add_argument("--device", default="auto", help="for the probe")
    parser.add_argument("--threads", type=int, default=cores())
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--articles", type=int, help="train on the first articles only")
    parser.add_argument("--reviews", type=int, help="probe on the first reviews only")
    options = parser.parse_args()
    show_logs()
    bench = Bench(options)
    models_table(bench, options.models, options.probe)
    if options.sizes:
        sizes_table(bench)


if __name__ == "__main__":
    main()
