"""Tokenizing korea_kr_press against a plain KoNLPy loop, and again after 1% more documents.

The JVM is warm for both. Munseo's cache starts empty, and its time includes writing the Parquet file.
"""

import time
from contextlib import closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from benchmarks.corpora import WORK, arguments, tokenized
from benchmarks.measure import print_table
from pipeline.text.token_cache import TokenCache
from pipeline.text.tokenize_file import tokenize_file
from pipeline.text.tokenizers.jvm import start_jvm
from pipeline.text.tokenizers.okt import OktTokenizer


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--every", type=int, default=1, help="run the plain loop on every Nth document, and scale up"
    )
    options = parser.parse_args()
    tokenized("press", options.data_dir)
    table = pq.read_table(WORK / "prepared" / "press" / "documents.parquet")
    first = table.slice(0, round(len(table) / 1.01))
    # Okt makes tokens of line breaks, which Munseo drops, so the plain loop gets spaces instead.
    bodies = [" ".join(text.split()) for text in first["text"].to_pylist()]
    start_jvm()
    from konlpy.tag import Okt

    plain = Okt()
    for body in bodies[:200]:
        plain.morphs(body)

    with TemporaryDirectory() as folder:
        source, target, runs = Path(folder) / "in.parquet", Path(folder) / "out.parquet", []
        for documents in (first, table):
            pq.write_table(documents, source)
            began = time.perf_counter()
            with closing(TokenCache(Path(folder) / "cache.db", OktTokenizer())) as cache:
                tokenize_file(source, target, cache.tokenize)
            runs.append((len(documents), cache.tokenized, time.perf_counter() - began))
        ours = pq.read_table(target, columns=["sentences"])["sentences"]

    seconds, same = 0.0, 0
    sample = bodies[:: options.every]
    for body, sentences in zip(sample, ours[:: options.every], strict=False):
        began = time.perf_counter()
        morphemes = plain.morphs(body)
        seconds += time.perf_counter() - began
        same += morphemes == list(chain.from_iterable(sentences.as_py()))
    seconds *= sum(map(len, bodies)) / sum(map(len, sample))
    rows = [
        ("KoNLPy loop", (len(bodies), len(bodies), seconds)),
        ("Munseo", runs[0]),
        ("Munseo, 1% more", runs[1]),
    ]
    print_table(
        ["Run", "Documents", "Texts tokenized (Munseo: titles too)", "Seconds", "Speed-up"],
        (
            [name, f"{count:,}", f"{texts:,}", f"{took:.1f}", f"{seconds / took:.1f}×"]
            for name, (count, texts, took) in rows
        ),
    )
    print(f"The same tokens in {same:,} of {len(sample):,} documents.")


if __name__ == "__main__":
    main()
