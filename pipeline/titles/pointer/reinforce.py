"""The rewards and the policy gradient of Cho and Kim (2020), equations 4 to 6."""

from collections import Counter
from collections.abc import Callable, Sequence

from torch import Tensor

from pipeline.metrics.rouge import repeats, rouge

Words = Sequence[str]


def again_score(title: Words, body: Counter[str]) -> float:
    """0 for a title that repeats a word. Else each word adds 0.1 × its count in the body ÷ the body's length.

    Were a repeat only to add nothing, the score could never fall as a title grows, and would pay for rambling.
    """
    if repeats(title):
        return 0.0
    return 0.1 * sum(body[word] for word in set(title)) / max(body.total(), 1)


def _rouge(title: Words, reference: Words, body: Counter[str]) -> float:
    return sum(rouge(title, reference).values()) / 3


REWARDS: dict[str, Callable[[Words, Words, Counter[str]], float]] = {
    "rouge": _rouge,
    "rouge-again": lambda title, reference, body: _rouge(title, reference, body) * again_score(title, body),
}


def gamma(step: int, steps: int, start: float, end: float) -> float:
    """REINFORCE's share of the loss, in a line from the first of `steps` to the last."""
    return start + (end - start) * min(step / max(steps - 1, 1), 1)


def policy_loss(log_probability: Tensor, sampled: Tensor, greedy: Tensor, rescale: bool) -> Tensor:
    """L_rl = (r(greedy) - r(sample)) · Σ log p(sample), averaged over [B] titles."""
    advantage = sampled - greedy
    if rescale:
        advantage = advantage / advantage.square().mean().sqrt().clamp(min=1e-12)
    return -(advantage * log_probability).mean()
