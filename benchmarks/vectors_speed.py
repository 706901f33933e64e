"""The embed stage against gensim's FastText on jamo text, and its time on ten times the corpus.

Each timing is a fresh process that goes from tokens to saved, scored vectors, its imports included.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.measure import print_table
from benchmarks.vectors_data import SIMILARITY, WORK, kowiki
from pipeline.base.compute import cores
from pipeline.base.console import log, show_logs
from pipeline.base.locate import Locator
from pipeline.embeddings.questions import read_pairs
from pipeline.embeddings.skipgram import Ch4Jm
from pipeline.embeddings.stream import Stream
from pipeline.embeddings.vectors import Vectors
from pipeline.text.documents import Tokens
from pipeline.text.jamo import decompose

MIN_COUNT = 5


@dataclass(frozen=True)
class Job:
    data_dir: Path
    work: Path
    articles: int | None
    share: float
    """Of the articles, drawn at random, since the first ones are the longest."""
    settings: Ch4Jm


def ours(tokens: Tokens, settings: Ch4Jm, folder: Path, words: list[str]) -> Vectors:
    vectors = settings.build(tokens, Locator(folder, folder), folder, lambda row: None)
    vectors.save(folder)
    return vectors


def fasttext(tokens: Tokens, settings: Ch4Jm, folder: Path, words: list[str]) -> Vectors:
    """Jamo 3–5-grams (it takes one range only), from a corpus file, which is gensim's fastest mode."""
    from gensim.models import FastText

    jamo, corpus = np.array([decompose(word) for word in tokens.words], object), folder / "jamo.txt"
    with corpus.open("w", encoding="utf-8") as file:
        for start, end in pairwise(tokens.sentence_starts.tolist()):
            file.write(" ".join(jamo[tokens.ids[start:end]]) + "\n")
    vocabulary = int(np.count_nonzero(tokens.counts() >= MIN_COUNT))
    model = FastText(
        corpus_file=str(corpus),
        sg=1,
        vector_size=settings.width,
        window=settings.window,
        negative=settings.negatives,
        sample=settings.subsample,
        alpha=settings.learning_rate,
        min_count=settings.min_count,
        epochs=settings.epochs,
        workers=settings.threads,
        seed=settings.seed,
        min_n=3,
        max_n=5,
        bucket=min(10 * vocabulary, 2_000_000),  # its default of two million would slow it on a small corpus
    )
    model.wv.save(str(folder / "fasttext"))
    return Vectors(words, np.stack([model.wv[decompose(word)] for word in words]))


Stage = Callable[[Tokens, Ch4Jm, Path, list[str]], Vectors]


def _timed(stage: Stage, job: Job) -> dict[str, float]:
    tokens = kowiki(job.data_dir, job.work, job.articles)
    if job.share < 1:
        order = np.random.default_rng(0).permutation(len(tokens))
        enough = np.searchsorted(np.cumsum(tokens.lengths[order]), job.share * len(tokens.ids)) + 1
        tokens = tokens.take(np.sort(order[:enough]))
    began, began_cpu = time.perf_counter(), time.process_time()
    from pipeline.embeddings.evaluate import similarity

    pairs = read_pairs(job.data_dir / SIMILARITY)
    words = sorted({word for pair in pairs for word in pair[:2]})
    with tempfile.TemporaryDirectory() as folder:
        scores, _ = similarity(stage(tokens, job.settings, Path(folder), words), pairs)
        seconds, cpu = time.perf_counter() - began, time.process_time() - began_cpu
    counts = tokens.counts()
    counts = counts[counts >= job.settings.min_count_for(len(tokens.ids))]
    trained = counts @ Stream([], counts, tokens.ids).keep_chances(job.settings.subsample)
    return {**scores, "tokens": len(tokens.ids), "trained": float(trained), "seconds": seconds, "cpu": cpu}


def measure(stage: Stage, job: Job) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(_timed, stage, job).result()
    log.info("%s: %s", stage.__name__, {name: round(value, 3) for name, value in result.items()})
    return result


def compare(results: dict[str, dict[str, float]]) -> None:
    first = next(iter(results.values()))["seconds"]
    rows = [
        [
            name,
            f"{result['tokens']:,}",
            f"{result['trained']:,.0f}",
            f"{result['seconds']:.1f}",
            f"{result['cpu']:.1f}",
            f"{result['seconds'] / first:.2f}",
            f"{result['similarity']:.3f}",
        ]
        for name, result in results.items()
    ]
    print_table(
        ["", "Tokens", "Kept an epoch", "Seconds", "CPU seconds", "Times the first row", "Similarity"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--only", choices=["gensim", "scaling"])
    parser.add_argument("--share", type=float, default=0.1, help="of the corpus, to compare with gensim on")
    parser.add_argument("--scaling-share", type=float, default=0.3, help="of the corpus, as the larger size")
    parser.add_argument("--articles", type=int, help="take the first articles as the whole corpus")
    parser.add_argument("--threads", type=int, default=cores())
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    show_logs()
    settings = Ch4Jm(epochs=options.epochs, threads=options.threads, min_count=MIN_COUNT)
    job = Job(options.data_dir, options.work, options.articles, options.share, settings)
    measure(ours, replace(job, articles=20, share=1))  # numba compiles the kernel once per installation
    print(f"{settings.threads} threads, {settings.width} wide, {settings.epochs} epochs\n")
    if options.only != "scaling":
        compare({"Munseo ch4+jm": measure(ours, job), "gensim FastText": measure(fasttext, job)})
    if options.only != "gensim":
        small, large = (replace(job, share=options.scaling_share / n) for n in (10, 1))
        # At one `min_count` a larger corpus keeps a larger share of its tokens; at ten times it, a smaller.
        same_floor = replace(large, settings=settings.model_copy(update={"min_count": 10 * MIN_COUNT}))
        jobs = {"1× corpus": small, "10× corpus": large, "10× corpus, 10× min_count": same_floor}
        compare({name: measure(ours, each) for name, each in jobs.items()})


if __name__ == "__main__":
    main()
