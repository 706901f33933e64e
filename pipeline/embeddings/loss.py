"""The skip-gram loss on a fixed sample of the training pairs, for the curve per epoch.

The loss met during training would mislead: at a high rate the vectors fit the passage at hand, so it
rises as the rate falls.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.embeddings.stream import BREAK, Stream

_PAIRS = 2048


@dataclass(frozen=True, eq=False)
class LossSample:
    """Training pairs with their noise words, the same in every epoch."""

    centres: np.ndarray
    """The id of each pair's centre word, [pairs]."""
    targets: np.ndarray
    """The id of each pair's context word, then those of its noise words, [pairs, 1 + negatives]."""

    @classmethod
    def draw(cls, stream: Stream, window: int, negatives: int, subsample: float) -> "LossSample":
        """Draw pairs as training does: within a sentence, with a random window, after subsampling."""
        random = np.random.default_rng(0)
        places = random.integers(len(stream.ids), size=32 * _PAIRS)
        steps = np.arange(window + 1)
        spans = stream.ids[np.minimum(places[:, None] + steps, len(stream.ids) - 1)]
        windows = random.integers(1, window + 1, len(places))
        distances = random.integers(1, windows + 1)
        centres = spans[:, 0]
        contexts = spans[np.arange(len(places)), distances]
        crosses_sentences = ((spans == BREAK) & (steps <= distances[:, None])).any(axis=1)
        keep = stream.keep_chances(subsample)
        kept = random.random(len(places)) < keep[centres] * keep[contexts]
        pairs = np.flatnonzero(kept & ~crosses_sentences)[:_PAIRS]
        noise = random.choice(stream.noise_table(), (len(pairs), negatives))
        return cls(centres[pairs], np.column_stack([contexts[pairs], noise]))

    def row(self, centres: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """The curve's row for an epoch: the mean negative-sampling loss.

        `centres` [pairs, width] holds the centre words' vectors, and `outputs` [words, width] all output vectors.
        """
        scores = np.einsum("pw,ptw->pt", centres, outputs[self.targets])
        check_converged(scores, 1e30)
        scores[:, 0] *= -1
        return {"train_loss": float(np.logaddexp(0, scores).sum()) / max(len(scores), 1)}


def check_converged(values: np.ndarray, limit: float) -> None:
    """Raise an error if any value is NaN or has reached `limit` in size."""
    if not np.abs(values).max(initial=0) < limit:  # also when there is a NaN
        raise MunseoError("Training the vectors diverged.", "Lower `learning_rate`.")
