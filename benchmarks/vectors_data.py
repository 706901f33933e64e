"""What both benchmarks of word vectors read: Korean Wikipedia as tokens, and the evaluation files."""

import json
import lzma
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.base.files import atomic_file, digest
from pipeline.text.documents import Tokens
from pipeline.text.normalize import normalize
from pipeline.text.parquet import SENTENCES, tokens_from_arrow
from pipeline.text.tokenizers.simple import SimpleTokenizer

SIMILARITY = "ko/WS353_korean.csv"
ANALOGY = "ko/word_analogy_korean.txt"
WORK = Path("benchmarks/work/vectors")


def kowiki(data_dir: Path, work: Path, articles: int | None = None) -> Tokens:
    """The first `articles` of kowiki_text under the `simple` tokenizer. The tokens are kept in `work`."""
    source = data_dir / "ko/kowiki_text.jsonl.xz"
    path = work / f"tokens-{digest([source.stat().st_size, articles])}.npz"
    if not path.exists():
        tokens = tokens_from_arrow(_tokenize(source, articles))
        words = np.frombuffer(json.dumps(tokens.words).encode(), np.uint8)
        with atomic_file(path) as draft, draft.open("wb") as file:
            np.savez(file, words, tokens.ids, tokens.sentence_starts, tokens.document_starts)
    with np.load(path) as stored:
        words, *arrays = stored.values()
    return Tokens(json.loads(words.tobytes()), *arrays)


def _tokenize(source: Path, articles: int | None) -> Iterator[pa.Array]:
    with lzma.open(source, "rt", encoding="utf-8") as file:
        lines = islice(file, articles)
        while texts := [normalize(json.loads(line)["text"]) for line in islice(lines, 1000)]:
            yield pa.array(SimpleTokenizer().tokenize(texts), SENTENCES)
