"""What one core gets through in a second, for sizing a cluster: NSMC reviews, which average 35 letters.

The driver's rows are work that stays on one machine, however many workers there are.
"""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import arguments, read_nsmc
from benchmarks.measure import print_table
from pipeline.corpus.settings import ReadSettings
from pipeline.runtime.model import TrainedModel
from pipeline.serving.files import open_input
from pipeline.serving.output import write_answers
from pipeline.text.token_cache import TokenCache
from pipeline.text.tokenize_file import tokenize_file
from pipeline.text.tokenizers.table import make_tokenizer


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, help="folders of Korean classifiers, to time predicting"
    )
    parser.add_argument("--documents", type=int, default=10_000)
    options = parser.parse_args()
    count, rows = options.documents, []
    texts, _ = read_nsmc(options.data_dir, "test")
    warm_up, texts = texts[count : count + 3000], texts[:count]

    def rate(what: str, work: Callable[..., object], *given: object) -> None:
        began = time.process_time()
        work(*given)
        rows.append([what, f"{count / (time.process_time() - began):,.0f}"])

    for name in ("kiwi", "okt"):
        tokenizer = make_tokenizer(name, "ko", name)[1]
        tokenizer.tokenize(warm_up)
        rate(f"Worker: tokenize with {name}", tokenizer.tokenize, texts)
    for folder in options.models:
        (model := TrainedModel.load(folder)).predict(warm_up)
        rate(f"Worker: tokenize and predict with {model.kind}", model.predict, texts)

    ready = dict(zip(texts, tokenizer.tokenize(texts), strict=True))
    with TemporaryDirectory() as scratch:
        source, blank = Path(scratch, "in.parquet"), pa.nulls(count, pa.string())
        pq.write_table(
            pa.table({"text": texts, **dict.fromkeys(("id", "label", "title", "split"), blank)}), source
        )
        cache = TokenCache(Path(scratch, "cache.db"), tokenizer, lambda some: [ready[text] for text in some])
        with closing(cache):
            rate(
                "Driver: cache and write tokens", tokenize_file, source, Path(scratch, "out"), cache.tokenize
            )
        batches = open_input(source, ReadSettings(text="text"), [], {}).batches()
        answered = ((batch, {"label": ["1"] * len(batch), "score": [0.75] * len(batch)}) for batch in batches)
        rate("Driver: read rows and write answers", write_answers, Path(scratch, "out.jsonl"), answered, None)
    print_table(["Work", "Documents a CPU second"], rows)


if __name__ == "__main__":
    main()
