"""An LSTM encoder and decoder with attention (the paper's equation 2), which can also copy.

B is documents, S body tokens, V lexicon ids and H `hidden`. T is a title's steps in teacher forcing, and the
hypotheses of one step in a search. The decoder's input depends on earlier tokens only, never on earlier
attention, so teacher forcing takes all steps at once.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.nn.lstm import BiLSTM
from pipeline.nn.words import WordTable
from pipeline.titles.pointer.examples import PADDING, BodyBatch
from pipeline.titles.pointer.lexicon import END, UNKNOWN
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.titles.pointer.source import FEATURE_ROWS

MASKED = -1e9
State = tuple[Tensor, Tensor]
_RECENT = 4
_CUES = 13


@dataclass(frozen=True)
class Memory:
    """What the encoder made of a batch of bodies."""

    ids: Tensor
    """[B, S]"""
    states: Tensor
    """[B, S, 2H]"""
    keys: Tensor
    """[B, S, H]"""
    salience: Tensor
    """[B, S], the logit that a token is in the title."""
    mask: Tensor
    """[B, 1, S], MASKED on padding and else 0."""
    start: Tensor
    """[B, 2H]"""

    def take(self, rows: Tensor) -> "Memory":
        """The memory of the documents at these positions."""
        return Memory(**{name: tensor[rows] for name, tensor in vars(self).items()})


@dataclass(frozen=True)
class DecodedPrefix:
    """What the decoder has said so far."""

    recent: Tensor
    """[B, T, 4], the last tokens, latest first."""
    used: Tensor
    """[B, T, S] bool, the body tokens that have been said."""

    @classmethod
    def forced(cls, targets: Tensor, memory: Memory) -> "DecodedPrefix":
        """The prefix before each step of `targets` [B, T], for teacher forcing."""
        earlier = functional.pad(targets.clamp(min=END), (_RECENT, -1), value=END)
        recent = earlier.unfold(1, _RECENT, 1).flip(2)
        return cls(recent, (recent[..., :1] == memory.ids[:, None]).cumsum(1) > 0)

    @classmethod
    def blank(cls, memory: Memory, hypotheses: int) -> "DecodedPrefix":
        """The empty prefix, for so many hypotheses of each document."""
        count, length = memory.ids.shape
        used = memory.ids.new_zeros(count, hypotheses, length, dtype=torch.bool)
        return cls(memory.ids.new_full((count, hypotheses, _RECENT), END), used)

    def after(self, tokens: Tensor, memory: Memory) -> "DecodedPrefix":
        """The prefix once each hypothesis has said one of `tokens` [B, T]."""
        recent = torch.cat([tokens[..., None], self.recent[..., :-1]], 2)
        return DecodedPrefix(recent, self.used | (tokens[..., None] == memory.ids[:, None]))


@dataclass(frozen=True)
class Decoded:
    scores: Tensor
    """[B, T, V + S]: one softmax over the lexicon and the body's positions. [B, T, V] without copying."""
    space: Tensor
    """[B, T], the logit that a space stands before the token that this step was fed."""
    state: State


def _shifted(values: Tensor, steps: int) -> Tensor:
    """Position j takes the value of position j - steps."""
    length = values.shape[-1]
    return functional.pad(values, (steps, 0))[..., :length]


def _locate(prefix: DecodedPrefix, memory: Memory) -> tuple[Tensor, Tensor]:
    """Where in the body the title stands, [B, T, S], and cues to where it may go on, [B, T, cues, S].

    The last token may be in the body many times; the places where the tokens before it match too count most.
    """
    same = (prefix.recent[..., None] == memory.ids[:, None, None]).float()
    runs = same[:, :, :2] * (1 + _shifted(same[:, :, 1:3], 1) * (1 + _shifted(same[:, :, 2:], 2)))
    weights = runs**4
    focus, former = (weights / weights.sum(3, keepdim=True).clamp(min=1)).unbind(2)
    used = prefix.used.float()
    cues = [
        _shifted(same[:, :, 0], 1),
        used,
        _shifted(runs[:, :, 0] - same[:, :, 0], 1),
        *(_shifted(focus, steps) for steps in (1, 2, 3, 4)),
        _shifted(former, 1),
        _shifted(former, 2),
        focus.cumsum(2),
        former.cumsum(2),
        _shifted(used, 1),
        functional.pad(used, (0, 1))[..., 1:],
    ]
    return focus, torch.stack(cues, 2)


class TitleNetwork(nn.Module):
    def __init__(self, table: WordTable, size: int, settings: TitleSettings) -> None:
        super().__init__()
        hidden, wide = settings.hidden, 2 * settings.hidden
        self.table, self.size, self.settings = table, size, settings
        self.narrow = nn.Identity() if table.width == hidden else nn.Linear(table.width, hidden, bias=False)
        self.features = nn.EmbeddingBag(FEATURE_ROWS, hidden, mode="sum")
        self.input_norm, self.state_norm = nn.LayerNorm(hidden), nn.LayerNorm(wide)
        self.encoder = nn.ModuleList(BiLSTM(wide if i else hidden, hidden) for i in range(settings.layers))
        self.salience, self.bridge = nn.Linear(wide, 1), nn.Linear(wide, wide)
        self.said = nn.Embedding(size, hidden)  # also the output layer's weights
        self.decoder = nn.LSTM(hidden, wide, batch_first=True)
        self.query = nn.Linear(wide, wide)
        self.combine, self.output_norm = nn.Linear(2 * wide, wide), nn.LayerNorm(wide)
        self.word_query, self.word_bias = nn.Linear(wide, hidden), nn.Parameter(torch.zeros(size))
        self.space = nn.Linear(wide, 1)
        nn.init.normal_(self.features.weight, std=0.03)
        nn.init.normal_(self.said.weight, std=0.05)
        if settings.copying:
            self.read, self.key = nn.Linear(wide, hidden, bias=False), nn.Linear(wide, hidden)
            self.copy_query = nn.Linear(wide, hidden)
            self.attention_gates, self.copy_gates = nn.Linear(wide, _CUES), nn.Linear(wide, _CUES + 1)
            # A start that small data sets need: go on with the span, and don't say a word again.
            with torch.no_grad():
                self.copy_gates.bias[:2] = torch.tensor([3.0, -3.0])

    @property
    def device(self) -> torch.device:
        return self.word_bias.device

    def _drop(self, values: Tensor, noisy: bool = True) -> Tensor:
        """One mask for all steps of [B, steps, width], which is far cheaper to draw than one for each."""
        if not (self.training and noisy):
            return values
        return values * functional.dropout(torch.ones_like(values[:, :1]), self.settings.dropout)

    def encode(self, batch: BodyBatch) -> Memory:
        """Read the bodies with the BiLSTM encoder."""
        segments, rows = batch.segments, batch.rows
        if self.training:
            rows = rows * (torch.rand(len(rows)) >= self.settings.word_dropout).numpy()  # row 0 is UNK
        vectors, inverse = self.table.distinct(rows, batch.extra)
        states = self.narrow(vectors).float().index_select(0, inverse)
        if self.settings.token_features:
            states = states + self.features(batch.features)
        states = self.input_norm(states)
        for depth, layer in enumerate(self.encoder):
            inputs = states
            if self.training:
                kept = self._drop(states.new_ones(len(segments), 1, states.shape[1]))
                inputs = states * kept[:, 0].index_select(0, segments.owner)
            outputs = torch.cat(layer(inputs, segments), 1)
            states = states + outputs if depth else outputs
        states = self._drop(segments.pad(self.state_norm(states), batch.ids.shape[1]))
        mask = torch.where(batch.ids == PADDING, MASKED, 0.0)[:, None]
        salience = self.salience(states)[..., 0].float()
        start = self.bridge(((salience[:, None] + mask).softmax(2) @ states)[:, 0]).tanh()
        keys = self.key(states).tanh() if self.settings.copying else states
        return Memory(batch.ids, states, keys, salience, mask, start.float())

    def start(self, memory: Memory, hypotheses: int = 1) -> State:
        """The decoder's first state, for so many hypotheses of each document."""
        hidden = memory.start.repeat_interleave(hypotheses, 0)[None]
        return hidden, hidden

    def decode(
        self, memory: Memory, prefix: DecodedPrefix, state: State | None = None, noisy: bool = True
    ) -> Decoded:
        """Score the next token. Without `state`, T is time. With it, T is hypotheses that each take one step."""
        last = prefix.recent[..., 0]
        inputs = 8 * self.said(last.masked_fill(last >= self.size, UNKNOWN))
        if self.settings.copying:
            focus, cues = _locate(prefix, memory)
            inputs = inputs + self.read(focus @ memory.states)
        inputs = self._drop(inputs.float(), noisy)
        with torch.autocast("cuda" if inputs.is_cuda else "cpu", enabled=False):
            steps = inputs if state is None else inputs.flatten(0, 1)[:, None]
            hidden, state = self.decoder(steps, state or self.start(memory))
        hidden = hidden.reshape(*last.shape, -1)

        queries = self.query(hidden) * hidden.shape[2] ** -0.5
        attention = queries @ memory.states.transpose(1, 2) + memory.mask
        if self.settings.copying:
            attention = attention + (self.attention_gates(hidden)[..., None] * cues).sum(2)
        context = attention.softmax(2) @ memory.states
        output = hidden + functional.gelu(self.combine(torch.cat([hidden, context], 2)))
        output = self._drop(self.output_norm(output), noisy)
        scores = functional.linear(self.word_query(output), self.said.weight, self.word_bias).float()
        if self.settings.copying:
            gates = self.copy_gates(output)
            copies = (self.copy_query(output) * memory.keys.shape[2] ** -0.5) @ memory.keys.transpose(1, 2)
            copies = (
                copies + (gates[..., :-1, None] * cues).sum(2) + gates[..., -1:] * memory.salience[:, None]
            )
            scores = torch.cat([scores, copies + memory.mask], 2)
        return Decoded(scores, self.space(output)[..., 0].float(), state)

    def probabilities(self, scores: Tensor, memory: Memory) -> Tensor:
        """[B, T, ids]: a word's own share, plus that of every position where the body has it."""
        shares = scores.softmax(2)
        if not self.settings.copying:
            return shares
        copies = shares[..., self.size :]
        places = memory.ids.clamp(min=END)[:, None].expand_as(copies)
        return functional.pad(shares[..., : self.size], (0, copies.shape[2])).scatter_add(2, places, copies)

    def log_likelihood(self, scores: Tensor, targets: Tensor, memory: Memory) -> Tensor:
        """[B, T]: log p(y_t | y_<t, x) of equation 3, and 0 on padding."""
        own = scores.gather(2, targets.clamp(END, self.size - 1)[..., None])
        ways = own.masked_fill(targets[..., None] >= self.size, MASKED)
        if self.settings.copying:
            copies = scores[..., self.size :].masked_fill(targets[..., None] != memory.ids[:, None], MASKED)
            ways = torch.cat([ways, copies], 2)
        return (ways.logsumexp(2) - scores.logsumexp(2)) * (targets != PADDING)
