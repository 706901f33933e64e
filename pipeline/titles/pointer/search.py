"""Decoding a batch: beam search for answers, and free runs of the policy for REINFORCE."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pipeline.titles.pointer.examples import PADDING
from pipeline.titles.pointer.lexicon import END, RESERVED
from pipeline.titles.pointer.network import MASKED, DecodedPrefix, Memory, TitleNetwork

_MIN_END_PROBABILITY = 0.03  # a title that is less likely than this to end here is a fragment
_HOPELESS = 6.0  # a search stops once its beam is this far, in log-probability, behind a complete title
_TINY = 1e-30


@dataclass(frozen=True)
class SearchRules:
    """The beam's width, a title's limits in tokens, and the tokens that it may not say."""

    beam: int
    shortest: int
    longest: int
    banned: Tensor
    """[B, ids] bool."""
    once: Tensor | None
    """[B, ids] bool, what may be said only once. None also lets pairs of tokens repeat."""
    bonus: float = 0.0
    """The length bonus that the user set. A large one keeps the search going for longer."""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A complete title that a search found."""

    ids: list[int]
    spaced: list[bool]
    log_probability: float


def beam_search(network: TitleNetwork, memory: Memory, rules: SearchRules) -> list[list[Hypothesis]]:
    """Each document's complete titles, shortest first. A beam of 1 gives the greedy title alone.

    The beam holds only unfinished titles, all of one length, and each is also noted as a complete title
    wherever it could end. So a length bonus can't reorder the beam, and is applied to the results.
    """
    count, beam = len(memory.ids), rules.beam
    prefix, state = DecodedPrefix.blank(memory, beam), network.start(memory, beam)
    totals = memory.start.new_full((count, beam), MASKED)
    totals[:, 0] = 0
    said = memory.ids.new_empty(count, beam, 0)
    spaced = torch.empty_like(said, dtype=torch.bool)
    active = torch.arange(count, device=said.device)  # the documents still being searched
    ended, best_ended = torch.zeros_like(active), memory.start.new_full((count,), MASKED)
    steps = []
    for length in range(rules.longest + 1):
        decoded = network.decode(memory, prefix, state)
        probabilities = network.probabilities(decoded.scores, memory)
        ending = probabilities[..., END].clone()
        probabilities.masked_fill_(rules.banned[active, None], 0)[..., :RESERVED] = 0
        if length:
            spaced = torch.cat([spaced, decoded.space[..., None] > 0], 2)
            if rules.once is not None:
                probabilities.scatter_(2, _repeats(said, rules.once[active]), 0)
        best, tokens = probabilities.topk(min(beam, probabilities.shape[2]), 2)
        if length:
            likely = ending >= (best[..., 0] if beam == 1 else _MIN_END_PROBABILITY)
            ends = (likely & (length >= rules.shortest)) | (best[..., 0] == 0)
            if length == rules.longest:  # a document with too few titles takes those that the limit cut short
                ends |= (ended < beam)[:, None]
            ends &= totals > MASKED / 2
            scores = torch.where(ends, totals + ending.clamp(min=_TINY).log(), MASKED)
            ended, best_ended = ended + ends.sum(1), best_ended.maximum(scores.amax(1))
            steps.append((active, said, spaced, scores))
        grown = torch.where(best > 0, totals[..., None] + best.clamp(min=_TINY).log(), MASKED)
        totals, picks = grown.flatten(1).topk(beam, 1)
        tokens, parents = tokens.flatten(1).gather(1, picks), picks // best.shape[2]

        hopeful = (totals[:, 0] > best_ended - _HOPELESS * max(rules.bonus, 1)) & (beam > 1)
        going = torch.nonzero(hopeful | (ended < beam))[:, 0]
        if not len(going):
            break
        if len(going) < len(active):
            memory = memory.take(going)
        active, ended, best_ended, totals, tokens, parents = (
            tensor[going] for tensor in (active, ended, best_ended, totals, tokens, parents)
        )
        kept = going[:, None], parents
        said, spaced = torch.cat([said[kept], tokens[..., None]], 2), spaced[kept]
        prefix = DecodedPrefix(prefix.recent[kept], prefix.used[kept]).after(tokens, memory)
        rows = (going[:, None] * beam + parents).flatten()
        state = decoded.state[0][:, rows], decoded.state[1][:, rows]
    return _collect(steps, count)


def _repeats(said: Tensor, once: Tensor) -> Tensor:
    """[B, beam, length + 1]: the ids that would repeat a word, a pair or the last token; else END."""
    again = once.gather(1, said.flatten(1)).view_as(said)
    again[..., 1:] |= said[..., :-1] == said[..., -1:]
    return torch.cat([said.masked_fill(~again, END), said[..., -1:]], 2)


def _collect(steps: list[tuple[Tensor, Tensor, Tensor, Tensor]], count: int) -> list[list[Hypothesis]]:
    found: list[list[Hypothesis]] = [[] for _ in range(count)]
    for step in steps:
        active, said, spaced, scores = (tensor.cpu().numpy() for tensor in step)
        for i, k in np.argwhere(scores > MASKED / 2).tolist():
            found[active[i]].append(
                Hypothesis(said[i, k].tolist(), spaced[i, k].tolist(), float(scores[i, k]))
            )
    return found


@torch.no_grad()
def roll_out(network: TitleNetwork, memory: Memory, longest: int) -> tuple[Tensor, Tensor]:
    """A sampled and a greedy title for each document, each [B, steps] with PADDING after its END."""
    prefix, state = DecodedPrefix.blank(memory, 2), network.start(memory, 2)
    steps = []
    for _ in range(longest + 1):
        decoded = network.decode(memory, prefix, state, noisy=False)
        probabilities = network.probabilities(decoded.scores, memory)
        # The largest p / Exp(1) is a draw from p; unlike `multinomial`, this never waits for the device.
        probabilities[:, 0] /= torch.empty_like(probabilities[:, 0]).exponential_().clamp_(min=_TINY)
        steps.append(probabilities.argmax(2))
        prefix, state = prefix.after(steps[-1], memory), decoded.state
    said = torch.stack(steps, 2)
    ends = (said == END).long()
    said = said.masked_fill(ends.cumsum(2) > ends, PADDING)
    return said[:, 0], said[:, 1]
