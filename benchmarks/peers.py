"""fastText and SetFit on the few-label sets. Neither is part of Munseo: `pip install ".[benchmark]"`."""

import time
from itertools import chain, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import nn

from benchmarks.corpora import arguments
from benchmarks.few_labels import SETS, Row
from benchmarks.measure import print_table
from pipeline.pretrained.hub import SENTENCE_ENCODERS

FASTTEXT = {"minn": 1, "maxn": 4, "wordNgrams": 2, "dim": 16, "epoch": 5, "lr": 0.2}
_LANGUAGES = {"banking77_10shot": "en", "ynat_500_labelled": "ko"}
_PREFIX = "__label__"


class FastText:
    def __init__(self, folder: Path, train: list[Row]) -> None:
        self.folder, self.file = folder, str(folder / "train.txt")
        lines = (f"{_PREFIX}{row['label']} {' '.join(row['text'].split())}\n" for row in train)
        Path(self.file).write_text("".join(lines), encoding="utf-8")

    def fit(self, **settings: Any) -> None:
        import fasttext

        self.model = fasttext.train_supervised(self.file, thread=1, verbose=0, **settings)

    def quantize(self) -> None:
        self.model.quantize(self.file, cutoff=100_000, retrain=True, thread=1, verbose=0)

    def predict(self, texts: list[str]) -> list[str]:
        """The most probable labels. Every class's probability is asked for, as `linear` gives."""
        return [labels[0].removeprefix(_PREFIX) for labels in self.model.predict(texts, k=-1)[0]]

    def size(self) -> int:
        self.model.save_model(str(self.folder / "model"))
        return (self.folder / "model").stat().st_size


def _accuracy(said: Any, rows: list[Row]) -> float:
    return float(np.mean(np.array(said) == [row["label"] for row in rows]))


def _texts(rows: list[Row]) -> list[str]:
    return [" ".join(row["text"].split()) for row in rows]


def fasttext_labels(train: list[Row], test: list[Row], language: str) -> list[str]:
    """So few rows need many more epochs than the default. A fifth of them chooses the epochs and the rate."""
    train = [train[row] for row in np.random.default_rng(0).permutation(len(train))]
    settings = {**FASTTEXT, "dim": 50, "bucket": 200_000}

    def labels(rows: list[Row], wanted: list[Row], epoch: int, rate: float) -> list[str]:
        with TemporaryDirectory() as folder:
            model = FastText(Path(folder), rows)
            model.fit(**{**settings, "epoch": epoch, "lr": rate})
            return model.predict(_texts(wanted))

    validation, inner = train[: len(train) // 5], train[len(train) // 5 :]
    best = max(
        product((50, 200), (0.3, 1.0)),
        key=lambda each: _accuracy(labels(inner, validation, *each), validation),
    )
    return labels(train, test, *best)


class UsedEmbeddings(nn.Module):
    """The rows of an embedding table that some texts use.

    The other rows would get no gradient, so training gives the same model. But a multilingual table has four fifths
    of its encoder's weights, and the optimizer would spend most of each step on them.
    """

    def __init__(self, whole: nn.Embedding, used: list[int]) -> None:
        super().__init__()
        self.row_of = torch.full((whole.num_embeddings,), len(used))  # any other piece is an IndexError
        self.row_of[used] = torch.arange(len(used))
        padding = None if whole.padding_idx is None else used.index(whole.padding_idx)
        self.table = nn.Embedding.from_pretrained(whole.weight[used], freeze=False, padding_idx=padding)

    def forward(self, pieces: torch.Tensor) -> torch.Tensor:
        return self.table(self.row_of[pieces])


def _keep_used_embeddings(body: SentenceTransformer, texts: list[str]) -> None:
    encoder, tokenizer = body[0].auto_model, body.tokenizer
    used = set(chain(tokenizer.all_special_ids, *tokenizer(texts)["input_ids"]))
    encoder.set_input_embeddings(UsedEmbeddings(encoder.get_input_embeddings(), sorted(used)))


def setfit_labels(train: list[Row], test: list[Row], language: str, iterations: int) -> list[str]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(SENTENCE_ENCODERS[language])
    _keep_used_embeddings(model.model_body, _texts(train + test))
    dataset = Dataset.from_dict({"text": _texts(train), "label": [row["label"] for row in train]})
    with TemporaryDirectory() as folder:
        settings = TrainingArguments(
            output_dir=folder, num_iterations=iterations, save_strategy="no", report_to="none"
        )
        Trainer(model, settings, train_dataset=dataset).train()
    return list(model.predict(_texts(test)))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("peers", nargs="*", default=["fastText", "SetFit"])
    parser.add_argument("--iterations", type=int, default=20, help="SetFit's pairs of each kind for a row")
    parser.add_argument("--sets", nargs="+", choices=list(_LANGUAGES), default=list(_LANGUAGES))
    options = parser.parse_args()
    table = []
    for name, peer in product(options.sets, options.peers):
        language = _LANGUAGES[name]
        rows = SETS[name].rows(options.data_dir)
        train, test = ([row for row in rows if row["split"] == part] for part in ("train", "test"))
        began = time.process_time()
        if peer == "SetFit":
            said = setfit_labels(train, test, language, options.iterations)
        else:
            said = fasttext_labels(train, test, language)
        table.append([name, peer, f"{_accuracy(said, test):.4f}", f"{time.process_time() - began:.0f}"])
    print_table(["Set", "Peer", "Accuracy", "CPU seconds, with predicting"], table)


if __name__ == "__main__":
    main()
