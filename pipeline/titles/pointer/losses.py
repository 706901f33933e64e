"""The losses of the two phases: teacher forcing, then its mix with REINFORCE."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pipeline.metrics.rouge import words
from pipeline.titles.pointer.examples import PADDING, TitleExamples, padded
from pipeline.titles.pointer.lexicon import TitleVocabulary
from pipeline.titles.pointer.network import MASKED, DecodedPrefix, Memory, TitleNetwork
from pipeline.titles.pointer.reinforce import REWARDS, policy_loss
from pipeline.titles.pointer.search import roll_out


def _binary(logits: Tensor, truth: Tensor, where: Tensor) -> Tensor:
    losses = binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")
    return (losses * where).sum() / where.sum().clamp(min=1)


@dataclass(frozen=True)
class Losses:
    network: TitleNetwork
    lexicon: TitleVocabulary
    examples: TitleExamples

    def forced(self, chosen: np.ndarray) -> tuple[Tensor, dict[str, float]]:
        """The teacher-forcing loss of these examples, and no further figures."""
        return self._forced(chosen, self._encode(chosen)), {}

    def mixed(self, chosen: np.ndarray, gamma: float, longest: int) -> tuple[Tensor, dict[str, float]]:
        """L = γ L_rl + (1 - γ) L_ml (equation 5), both per title token."""
        network, memory = self.network, self._encode(chosen)
        sample, greedy = roll_out(network, memory, longest)
        rewards = self._rewards(chosen, sample, greedy)
        scores = network.decode(memory, DecodedPrefix.forced(sample, memory), noisy=False).scores
        log_probability = network.log_likelihood(scores, sample, memory).sum(1)
        sampled, baseline = torch.from_numpy(rewards).to(log_probability)
        policy = policy_loss(log_probability, sampled, baseline, network.settings.rescale_reward)
        length = float(np.mean([len(self.examples.targets[i]) for i in chosen]))
        loss = gamma * policy / length + (1 - gamma) * self._forced(chosen, memory)
        means = rewards.mean(1).tolist()
        return loss, {"gamma": gamma, "sample_reward": means[0], "greedy_reward": means[1]}

    def _encode(self, chosen: np.ndarray) -> Memory:
        return self.network.encode(self.examples.batch(chosen, self.network.device))

    def _forced(self, chosen: np.ndarray, memory: Memory) -> Tensor:
        """L_ml (equation 3) per token, plus the side tasks of spacing and salience."""
        network, settings = self.network, self.network.settings
        targets = padded([self.examples.targets[i] for i in chosen], network.device)
        # Step t is fed token t - 1, and tells the space before that.
        spaced = padded([np.array([False, *self.examples.titles[i].spaced]) for i in chosen], network.device)
        decoded = network.decode(memory, DecodedPrefix.forced(targets, memory))
        real = targets != PADDING
        likelihood = network.log_likelihood(decoded.scores, targets, memory)
        if settings.label_smoothing:
            possible = decoded.scores > MASKED / 2
            spread = (decoded.scores.log_softmax(2) * possible).sum(2) / possible.sum(2)
            likelihood = likelihood.lerp(spread * real, settings.label_smoothing)
        loss = -likelihood.sum() / real.sum() + _binary(decoded.space, spaced > 0, real)
        if settings.salience:
            in_title = (memory.ids[..., None] == targets[:, None]).any(2)
            loss = loss + settings.salience * _binary(memory.salience, in_title, memory.ids != PADDING)
        return loss

    def _rewards(self, chosen: np.ndarray, sample: Tensor, greedy: Tensor) -> np.ndarray:
        """The rewards of the sampled and of the greedy titles, [2, B]."""
        reward = REWARDS[self.network.settings.reward]
        rewards = []
        for i, *titles in zip(chosen, sample.tolist(), greedy.tolist(), strict=True):
            source, reference = self.examples.sources[i], words(self.examples.titles[i].tokens)
            body = Counter(words(source.words))
            rewards.append(
                [reward(words(self.lexicon.tokens(ids, source)), reference, body) for ids in titles]
            )
        return np.array(rewards).T
