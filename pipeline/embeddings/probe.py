"""Park et al.'s sentiment test: how well one LSTM classifies texts from frozen word vectors."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn

from pipeline.base.console import log, progress
from pipeline.base.device import choose_device, predicting
from pipeline.base.errors import MunseoError
from pipeline.embeddings.base import ProbeTraining
from pipeline.embeddings.vectors import Vectors
from pipeline.text.documents import Tokens

_MIN_TEXTS = 12
_BATCHES_SORTED_TOGETHER = 50


class _Classifier(nn.Module):
    def __init__(self, width: int, classes: int, settings: ProbeTraining) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, settings.hidden, batch_first=True)
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(settings.hidden, classes))

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Logits [batch, classes] from the state at each text's last token. `words` is [batch, tokens, width]."""
        states, _ = self.lstm(words)
        return self.output(states[torch.arange(len(words), device=words.device), lengths - 1])


def probe(
    vectors: Vectors, texts: Sequence[Sequence[str]], labels: Sequence[str], settings: ProbeTraining
) -> dict[str, float]:
    """`probe_accuracy` and `probe_macro_f1` on a sixth of the token lists.

    Another sixth picks the epoch and the rest trains: the paper's 100k / 25k / 25k on NSMC's 150,000.
    """
    classes, answers = np.unique(labels, return_inverse=True)
    if len(texts) < _MIN_TEXTS or len(classes) < 2:
        raise MunseoError(
            f"The probe has {len(texts)} texts in {len(classes)} classes.",
            f"Give it at least {_MIN_TEXTS} texts and 2 classes.",
        )
    device = choose_device(settings.device)
    tokens = Tokens.from_lists([list(text[: settings.max_tokens]) or [""]] for text in texts)
    table = torch.from_numpy(vectors.lookup(tokens.words)[0]).to(device)
    random = np.random.default_rng(settings.seed)
    sixth = len(texts) // 6
    test, validation, train = np.split(random.permutation(len(texts)), [sixth, 2 * sixth])

    def scores(rows: np.ndarray) -> Tensor:
        lengths = tokens.lengths[rows]
        steps = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        ids = torch.from_numpy(tokens.ids[tokens.token_starts[rows, None] + steps]).to(device)
        return network(table[ids], torch.from_numpy(lengths).to(device))

    def predict(rows: np.ndarray) -> np.ndarray:
        guesses = np.empty(len(texts), np.int64)
        with predicting(network):
            for batch in _batches(rows, tokens.lengths, settings.batch_size):
                guesses[batch] = scores(batch).argmax(dim=1).cpu().numpy()
        return guesses[rows]

    torch.manual_seed(settings.seed)
    network = _Classifier(vectors.width, len(classes), settings).to(device)
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate)
    best, best_epoch = -1.0, 0
    best_weights = network.state_dict()
    for epoch in range(1, settings.epochs + 1):
        batches = list(_batches(random.permutation(train), tokens.lengths, settings.batch_size))
        with progress(f"Probe, epoch {epoch}", len(batches)) as advance:
            for index in random.permutation(len(batches)):
                wanted = torch.from_numpy(answers[batches[index]]).to(device)
                optimizer.zero_grad()
                nn.functional.cross_entropy(scores(batches[index]), wanted).backward()
                optimizer.step()
                advance(1)
        accuracy = float(np.mean(predict(validation) == answers[validation]))
        log.info("Probe, epoch %d: validation accuracy %.4f", epoch, accuracy)
        if accuracy > best:
            best, best_epoch = accuracy, epoch
            best_weights = copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= settings.patience:
            break
    network.load_state_dict(best_weights)
    guesses = predict(test)
    return {
        "probe_accuracy": float(np.mean(guesses == answers[test])),
        "probe_macro_f1": float(f1_score(answers[test], guesses, average="macro")),
    }


def _batches(rows: np.ndarray, lengths: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Batches of texts of similar length, so that little is padding."""
    for start in range(0, len(rows), size * _BATCHES_SORTED_TOGETHER):
        pool = rows[start : start + size * _BATCHES_SORTED_TOGETHER]
        yield from np.split(pool[np.argsort(lengths[pool], kind="stable")], range(size, len(pool), size))
