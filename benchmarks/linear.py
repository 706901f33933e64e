"""`linear` beside fastText, on one thread and in CPU seconds; and `linear` on 1,000 classes.

Both train on the same rows, from raw text. `linear` also calibrates itself on a validation part.
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

import pipeline
from benchmarks.corpora import arguments
from benchmarks.few_labels import NSMC, FewLabels, Row
from benchmarks.measure import peak_bytes, print_table
from benchmarks.peers import FASTTEXT, FastText
from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.settings import LinearSettings
from pipeline.runtime.folder import predicting_size
from pipeline.text.documents import Documents
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model

SETS = {"nsmc": NSMC, "ynat": FewLabels("ko/ynat.jsonl.xz")}
TEXT = TextProcessor("ko", CleanSettings())
T = TypeVar("T")


def cpu_timed(work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """The result, and the least CPU seconds of the repeats."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        result = work()
        seconds.append(time.process_time() - began)
    return result, min(seconds)


def _documents(rows: list[Row]) -> Documents:
    cleaned = TEXT([row["text"] for row in rows])
    return Documents.of(cleaned.texts, TEXT.tokenizer.tokenize, [row["label"] for row in rows])


def linear_row(name: str, parts: tuple[list[Row], ...], **settings: Any) -> tuple[list[str], dict[str, Any]]:
    """A row of the table, and the settings that the model chose."""
    train, validation, test = parts
    model, tried = Linear(LinearSettings(**settings)), list[dict[str, float]]()
    context = FitContext("ko", report=tried.append)
    (trained, held_out), cleaning = cpu_timed(lambda: (_documents(train), _documents(validation)))
    seconds = cleaning + cpu_timed(lambda: model.fit(trained, held_out, context))[1]
    with TemporaryDirectory() as folder:
        save_model(Path(folder), "linear", model, TEXT, trained, held_out)
        loaded, size = pipeline.load(folder), predicting_size(Path(folder))
        texts = [row["text"] for row in test]
        scores, predicting = cpu_timed(lambda: loaded.predict_proba(texts), 5)
    chosen = {"c": tried[-1]["c"], "naive_bayes": bool(tried[-1]["naive_bayes"])}
    return _row(name, np.array(model.labels)[scores.argmax(1)], test, seconds, predicting, size), chosen


def _row(name: str, said: Any, test: list[Row], training: float, predicting: float, size: int) -> list[str]:
    accuracy = np.mean(np.array(said) == [row["label"] for row in test])
    return [name, f"{accuracy:.4f}", f"{training:.1f}", f"{len(test) / predicting:,.0f}", f"{size / 1e6:.1f}"]


def fasttext_rows(train: list[Row], test: list[Row], quantized: bool) -> list[list[str]]:
    texts = [row["text"] for row in test]
    with TemporaryDirectory() as folder:
        model = FastText(Path(folder), train)
        _, seconds = cpu_timed(lambda: model.fit(**FASTTEXT))
        said, predicting = cpu_timed(lambda: model.predict(texts), 5)
        rows = [_row("fastText", said, test, seconds, predicting, model.size())]
        if quantized:
            seconds += cpu_timed(model.quantize)[1]
            said, predicting = cpu_timed(lambda: model.predict(texts), 5)
            rows.append(_row("fastText, quantized", said, test, seconds, predicting, model.size()))
    return rows


def _split(rows: list[Row]) -> tuple[list[Row], ...]:
    """Every tenth training row is for validation."""
    train = [row for row in rows if row["split"] == "train"]
    test = [row for row in rows if row["split"] == "test"]
    return [row for number, row in enumerate(train) if number % 10], train[::10], test


def many_classes(data_dir: Path) -> tuple[list[Row], ...]:
    """22,000 headlines in 1,000 made-up classes. Each gets two of its class's five words, which classes share."""
    rng, rows = np.random.default_rng(0), SETS["ynat"].rows(data_dir)[:22_000]
    vocabulary = sorted({word for row in rows[:1000] for word in row["text"].split()})[:3000]
    cues = rng.choice(vocabulary, (1000, 5))
    return _split(
        [
            {
                "text": " ".join([row["text"], *rng.choice(cues[label], 2, replace=False)]),
                "label": str(label),
                "split": "train" if number < 20_000 else "test",
            }
            for number, (row, label) in enumerate(zip(rows, rng.integers(1000, size=len(rows)), strict=True))
        ]
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("sets", nargs="*", default=["1000-classes", *SETS])
    options = parser.parse_args()
    header = ["Accuracy", "Training, s", "Raw texts a second", "MB"]
    warm_up = [{"text": f"글 {i % 3}", "label": str(i % 3)} for i in range(30)]
    for classes in (warm_up, [{**row, "label": str(row["label"] == "0")} for row in warm_up]):
        linear_row("numba's compiled code is loaded", (classes,) * 3, c=1, naive_bayes=True)
    for name in options.sets:
        if name == "1000-classes":
            row = linear_row("`linear`", many_classes(options.data_dir))[0]
            print_table([name, *header, "Peak GB"], [[*row, f"{peak_bytes() / 1e9:.2f}"]])
            continue
        parts = _split(SETS[name].rows(options.data_dir))
        searched, chosen = linear_row("`linear`, six candidates", parts)
        rows = [searched, linear_row(f"`linear`, {chosen}", parts, **chosen)[0]]
        if name == "nsmc":
            rows.append(linear_row("`linear`, `max_megabytes: 2`", parts, **chosen, max_megabytes=2)[0])
        print_table([name, *header], rows + fasttext_rows(parts[0], parts[2], quantized=name == "nsmc"))


if __name__ == "__main__":
    main()
