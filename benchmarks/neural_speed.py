"""Training speed of HAN and BLSTM-2DCNN against textbook padded versions, at the papers' sizes.

Both sides have the same data, threads, layer sizes, batch size and optimizer, and take turns.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from benchmarks.classifier_data import classifier_arguments, corpus
from benchmarks.corpora import splits
from benchmarks.measure import print_table
from pipeline.classify.inputs import Batch
from pipeline.models import model_class
from pipeline.training.model import FitContext

_ROUNDS = 3


class PaddedHAN(nn.Module):
    """Each batch is padded to its own most sentences and longest sentence."""

    optimizer = partial(torch.optim.SGD, momentum=0.9)

    def __init__(self, words: int, classes: int, max_length: int) -> None:
        super().__init__()
        self.embedding, self.output = nn.Embedding(words, 200), nn.Linear(100, classes)
        self.grus = nn.ModuleList(
            nn.GRU(width, 50, batch_first=True, bidirectional=True) for width in (200, 100)
        )
        self.scores = nn.ModuleList(
            nn.Sequential(nn.Linear(100, 100), nn.Tanh(), nn.Linear(100, 1, bias=False)) for _ in range(2)
        )

    def level(self, level: int, inputs: Tensor, real: Tensor) -> Tensor:
        states = self.grus[level](inputs)[0]
        return (self.scores[level](states).masked_fill(~real[..., None], -1e9).softmax(1) * states).sum(1)

    def forward(self, batch: Batch) -> Tensor:
        sentences = pad_sequence(
            list(torch.from_numpy(batch.rows).split(batch.sentence_lengths.tolist())), True, -1
        )
        ids = pad_sequence(list(sentences.split(batch.sentence_counts.tolist())), True, -1).to(
            self.output.weight.device
        )
        flat = ids.flatten(0, 1)
        vectors = self.level(0, self.embedding(flat.clamp(min=0)), flat >= 0).view(*ids.shape[:2], -1)
        return self.output(self.level(1, vectors, ids[:, :, 0] >= 0))


class PaddedBLSTM2DCNN(nn.Module):
    """Each batch is padded to the model's maximum length."""

    optimizer = partial(torch.optim.Adadelta, rho=0.95)

    def __init__(self, words: int, classes: int, max_length: int) -> None:
        super().__init__()
        self.max_length, self.embedding = max_length, nn.Embedding(words, 300)
        self.lstm, self.convolution = (
            nn.LSTM(300, 300, batch_first=True, bidirectional=True),
            nn.Conv2d(1, 100, 3),
        )
        self.output = nn.Linear(100 * ((max_length - 2) // 2) * 149, classes)

    def forward(self, batch: Batch) -> Tensor:
        ids = pad_sequence(list(torch.from_numpy(batch.rows).split(batch.sentence_lengths.tolist())), True)
        ids = nn.functional.pad(ids, (0, self.max_length - ids.shape[1])).to(self.output.weight.device)
        states = self.lstm(nn.functional.dropout(self.embedding(ids), 0.5))[0]
        image = nn.functional.dropout(states[..., :300] + states[..., 300:], 0.2)[:, None]
        pooled = nn.functional.max_pool2d(self.convolution(image).tanh(), 2)
        return self.output(nn.functional.dropout(pooled.flatten(1), 0.4))


CASES: dict[str, tuple[str, Any, int]] = {
    "han": ("aclimdb", PaddedHAN, 4),
    "blstm-2dcnn": ("trec", PaddedBLSTM2DCNN, 30),
}


def compare(kind: str, options: argparse.Namespace) -> list[str]:
    name, textbook, steps = CASES[kind]
    steps *= options.scale
    train, validation, _ = splits(corpus(name, options))
    settings = model_class(kind).settings_class.parse({"preset": "paper", "device": options.device}, kind)
    model: Any = model_class(kind)(settings)
    model.labels = sorted(set(map(str, train.labels)))
    trainer = model.trainer(train, validation, FitContext("en"))
    inputs, targets = model.inputs(train), torch.from_numpy(model.targets(train))
    network = textbook(len(model.words.words) + 1, len(model.labels), model.max_length).to(trainer.device)
    optimizer = textbook.optimizer(
        network.parameters(), lr=trainer.settings.learning_rate, weight_decay=trainer.settings.l2
    )

    def padded_step(documents: np.ndarray) -> float:
        loss = nn.functional.cross_entropy(
            network(inputs.batch(documents)), targets[documents].to(trainer.device)
        )
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), trainer.settings.clip)
        optimizer.step()
        return loss.item()

    order, size = np.random.default_rng(0).permutation(len(train)), trainer.settings.batch_size
    sides: list[tuple[Callable[[np.ndarray], object], Iterator[np.ndarray]]] = [
        (padded_step, iter(np.split(order, range(size, len(order), size)))),
        (trainer.step, iter(trainer.batches(0))),
    ]
    tokens, seconds = np.zeros(2), np.zeros(2)
    for round_ in range(_ROUNDS + 1):
        for side, (step, batches) in enumerate(sides):
            count = steps * (1 + 2 * side) if round_ else 2  # the first round warms up
            chosen = [next(batches) for _ in range(count)]
            began = time.perf_counter()
            for batch in chosen:
                step(batch)
            if round_:
                seconds[side] += time.perf_counter() - began
                tokens[side] += sum(inputs.lengths[batch].sum() for batch in chosen)
    padded, ours = inputs.lengths.sum() * seconds / tokens
    return [kind, name, f"{padded:.1f}", f"{ours:.1f}", f"{padded / ours:.1f}×"]


def main() -> None:
    parser = classifier_arguments(__doc__)
    parser.add_argument("models", nargs="*", default=list(CASES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scale", type=int, default=1, help="time this many times more steps")
    options = parser.parse_args()
    header = ["Model", "Data", "Textbook, s an epoch", "Munseo, s an epoch", "Speed-up"]
    print_table(header, (compare(kind, options) for kind in options.models))


if __name__ == "__main__":
    main()
