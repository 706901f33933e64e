"""The skip-gram loss on a fixed sample of the training pairs, for the curve per epoch.

The loss met during training would mislead: at a high rate the vectors fit the passage at hand, so it
rises as the rate falls. (gensim's is also a float32 sum that stops growing, and that threads overwrite.)
"""

from dataclasses import dataclass

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.embeddings.stream import BREAK, Stream

_PAIRS = 2048


@dataclass(frozen=True, eq=False)
class LossSample:
    centres: np.ndarray
    """[pairs]"""
    targets: np.ndarray
    """[pairs, 1 + negatives]: a context word, then its noise words."""

    @classmethod
    def draw(cls, stream: Stream, window: int, negatives: int, subsample: float) -> "LossSample":
        random = np.random.default_rng(0)
        places = random.integers(len(stream.ids), size=32 * _PAIRS)
        steps = np.arange(window + 1)
        spans = stream.ids[np.minimum(places[:, None] + steps, len(stream.ids) - 1)]
        reach = random.integers(1, random.integers(1, window + 1, len(places)) + 1)
        centres, contexts = spans[:, 0], spans[np.arange(len(places)), reach]
        crosses = ((spans == BREAK) & (steps <= reach[:, None])).any(axis=1)
        keep = stream.keep_chances(subsample)
        kept = random.random(len(places)) < keep[centres] * keep[contexts]
        pairs = np.flatnonzero(kept & ~crosses)[:_PAIRS]
        noise = random.choice(stream.noise_table(), (len(pairs), negatives))
        return cls(centres[pairs], np.column_stack([contexts[pairs], noise]))

    def row(self, centres: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """The mean loss, given the centres' vectors [pairs, width] and all output vectors [words, width]."""
        scores = np.einsum("pw,ptw->pt", centres, outputs[self.targets])
        check_converged(scores, 1e30)
        scores[:, 0] *= -1
        return {"train_loss": float(np.logaddexp(0, scores).sum()) / max(len(scores), 1)}


def check_converged(values: np.ndarray, limit: float) -> None:
    if not np.abs(values).max(initial=0) < limit:  # also when there is a NaN
        raise MunseoError("Training the vectors diverged.", "Lower `learning_rate`.")
