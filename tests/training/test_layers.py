from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from pipeline.nn.dropout import Dropout
from pipeline.nn.gru import BiGRU
from pipeline.nn.segments import Segments
from pipeline.training.batches import make_batches
from pipeline.training.optimizer import Optimizer
from pipeline.training.settings import TrainSettings
from tests.pretend_cuda import pretend_cuda

lengths = st.lists(st.integers(1, 7), min_size=1, max_size=6)
ORACLES = {
    "adam": torch.optim.Adam,
    "sgd": torch.optim.SGD,
    "adadelta": partial(torch.optim.Adadelta, rho=0.95),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["compiled", "torch"])
@given(lengths, st.sampled_from([1, 4, 16, 17, 32, 50, 64]), st.sampled_from([0.01, 1, 30]))
def test_gru_values_and_gradients_match_torch(dtype, lengths, hidden, scale):
    torch.manual_seed(0)
    layer, segments = BiGRU(3, hidden).to(dtype), Segments(np.array(lengths), torch.device("cpu"))
    words = (scale * torch.randn(5, 3, dtype=dtype)).requires_grad_()
    index, direction = torch.randint(5, (sum(lengths),)), torch.randn(sum(lengths), 2 * hidden, dtype=dtype)
    ours = layer(words, segments, index)
    theirs = torch.cat([layer.gru(sequence)[0] for sequence in words[index].split(lengths)])
    torch.testing.assert_close(ours, theirs)
    with torch.no_grad():
        torch.testing.assert_close(layer(words, segments, index), theirs)
    wanted = [words, *layer.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(ours, wanted, direction),
        torch.autograd.grad(theirs, wanted, direction),
        **({"atol": 1e-5 * max(scale, 1), "rtol": 1e-4} if dtype == torch.float32 else {}),
    )


def test_the_compiled_gru_does_not_hide_divergence():
    inputs = torch.tensor([[1.0], [torch.nan]])
    states = BiGRU(1, 4)(inputs, Segments(np.array([1, 1]), torch.device("cpu")))
    assert states.isnan().all(1).tolist() == [False, True]


@given(lengths)
def test_softmax_is_within_each_sequence(lengths):
    scores = torch.linspace(-200, 200, sum(lengths))
    expected = torch.cat([part.softmax(0) for part in scores.split(lengths)])
    torch.testing.assert_close(Segments(np.array(lengths), torch.device("cpu")).softmax(scores), expected)


@given(st.lists(st.integers(1, 50), max_size=200), st.integers(1, 9), st.integers(1, 120), st.booleans())
def test_batches_hold_every_document_once_within_both_limits(lengths, size, tokens, shuffle):
    lengths = np.array(lengths, dtype=int)
    batches = make_batches(lengths, size, tokens, np.random.default_rng(0) if shuffle else None)
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    assert all(
        len(batch) == 1 or (len(batch) <= size and len(batch) * lengths[batch].max() <= tokens)
        for batch in batches
    )


@pytest.mark.parametrize("tokens", [4000, 40_000, 10**9])
def test_one_long_text_does_not_pad_the_short_ones_in_prediction(tokens):
    lengths = np.array([400, *[8] * 99])
    assert [len(batch) for batch in make_batches(lengths, 512, tokens)] == [99, 1]


def test_padding_counts_when_batches_are_sorted_by_something_else():
    lengths = np.array([100, 1, 1, 1])
    batches = make_batches(lengths, 4, 200, np.random.default_rng(0), sort_by=np.arange(4))
    assert sorted(map(list, batches)) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("name", list(ORACLES))
def test_row_updates_match_torch_when_every_row_is_used(name):
    settings = TrainSettings(optimizer=name, learning_rate=0.1, momentum=0, clip=None)
    ours = nn.Sequential(nn.Embedding(4, 3, sparse=True), nn.Linear(3, 1))
    theirs = nn.Sequential(nn.Embedding(4, 3), nn.Linear(3, 1))
    theirs.load_state_dict(ours.state_dict())
    optimizer = Optimizer(ours, settings)
    oracle = ORACLES[name](theirs.parameters(), 0.1)
    for step in range(1, 6):
        for network in (ours, theirs):
            network(torch.tensor([0, 1, 2, 3, 1])).square().sum().backward()
        optimizer.step(step, 0.1)
        oracle.step()
        oracle.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("place", ["cpu", "cuda"])
@pytest.mark.parametrize("name", list(ORACLES))
def test_momentum_l2_and_clipping_match_torch(name, place):
    ours, theirs = (nn.Sequential(nn.Conv2d(2, 3, 2), nn.Flatten(), nn.Linear(3, 1)) for _ in range(2))
    ours.to(memory_format=torch.channels_last)  # a fused kernel would pair its elements wrongly
    theirs.load_state_dict(ours.state_dict())
    inputs = torch.linspace(-3, 4, 16).reshape(2, 2, 2, 2)
    momentum = {"momentum": 0.9} if name == "sgd" else {}
    oracle = ORACLES[name](theirs.parameters(), 0.1, weight_decay=0.01, foreach=False, **momentum)
    for _ in range(5):
        theirs(inputs).square().sum().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        oracle.step()
        oracle.zero_grad()
    with pretend_cuda():
        optimizer = Optimizer(ours.to(place), TrainSettings(optimizer=name, l2=0.01, clip=0.5))
        for step in range(1, 6):
            ours(inputs.to(place)).square().sum().backward()
            optimizer.step(step, 0.1)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_row_gets_all_its_momentum_at_once_and_no_l2():
    table = nn.Embedding.from_pretrained(torch.ones(3, 2), freeze=False, sparse=True)
    table(torch.tensor([1])).sum().backward()
    Optimizer(table, TrainSettings(optimizer="sgd", momentum=0.75, l2=0.5)).step(1, 0.1)
    assert table.weight[:, 0].tolist() == pytest.approx([1, 0.6, 1])


def test_dropout_has_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(100_001, 8))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.3] * 8, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)
    assert Dropout(0.3).eval()(torch.ones(9)).tolist() == [1] * 9


def test_clipping_covers_the_word_vectors():
    network = nn.Sequential(nn.Embedding(4, 3, sparse=True), nn.Linear(3, 1))
    before = torch.cat([p.detach().flatten() for p in network.parameters()])
    (1000 * network(torch.tensor([0, 0, 2])).sum()).backward()
    Optimizer(network, TrainSettings(optimizer="sgd", momentum=0, clip=0.5)).step(1, 1.0)
    moved = torch.cat([p.detach().flatten() for p in network.parameters()]) - before
    assert moved.norm().item() == pytest.approx(0.5, rel=1e-4)
