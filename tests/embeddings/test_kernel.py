import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.simd import aligned_zeros
from pipeline.embeddings.kernel import BLOCK, train_centre, train_piece
from pipeline.embeddings.loss import LossSample
from pipeline.embeddings.stream import BREAK, Stream
from pipeline.text.documents import Tokens


def table(random, rows, width):
    made = aligned_zeros(rows, width)
    made[:, :width] = random.normal(0, 0.4, (rows, width))
    return made


@pytest.mark.parametrize("width", [5, 16, 300])
def test_steps_follow_the_gradient_that_autograd_finds(width):
    random = np.random.default_rng(width)
    inputs, outputs = table(random, 6, width), table(random, 5, width)
    rows, shares = np.array([4, 0, 2], np.int32), np.array([0.5, 0.25, 0.25], np.float32)
    targets, signs = np.array([1, 3, 0, 2]), np.array([1, -1, -1, 0], np.float32)
    z, v = (torch.tensor(t, dtype=torch.float64, requires_grad=True) for t in (inputs, outputs))
    h = torch.tensor(shares).double() @ z[rows.tolist()]
    h.retain_grad()
    expected = -torch.nn.functional.logsigmoid(torch.tensor(signs[:3]) * (v[targets[:3]] @ h)).sum()
    expected.backward()

    work, coming = aligned_zeros(2, width), np.zeros(7, np.int64)
    train_centre(inputs, outputs, rows, shares, targets, signs, np.float32(0.1), work, coming)

    np.testing.assert_allclose(outputs, (v - 0.1 * v.grad).detach(), atol=1e-6)
    moved = z.detach().numpy().copy()
    moved[rows] -= 0.1 * h.grad.numpy()
    np.testing.assert_allclose(inputs, moved, atol=1e-6)
    assert not inputs[:, width:].any()


def plain_piece(inputs, outputs, parts, ids, reaches, noise, negatives, fresh, rates):
    sentence, drawn = np.cumsum(ids == BREAK), 0
    for at in np.flatnonzero(ids != BREAK):
        near = (abs(np.arange(len(ids)) - at) <= reaches[at]) & (sentence == sentence[at]) & (ids != BREAK)
        near[at] = False
        draws, targets = iter(noise[drawn:]), []
        for context in ids[near]:
            negative = [next(draws) for _ in range(negatives)]
            targets += [(context, 1)] + [(word, -1) for word in negative if word != context]
        h = first = inputs[parts[ids[at]]].mean(axis=0)
        for start in range(0, len(targets), BLOCK):
            block = [(word, sign, outputs[word] @ h) for word, sign in targets[start : start + BLOCK]]
            scored = h
            for word, sign, score in block:
                step = rates[at] * sign / (1 + np.exp(sign * score))
                h = h + step * outputs[word]
                outputs[word] += step * scored
        inputs[parts[ids[at]]] += h - first
        drawn += fresh * near.any()


@given(st.lists(st.integers(BREAK, 5), min_size=1, max_size=30), st.integers(1, 5), st.booleans())
def test_a_piece_trains_as_a_plain_loop_does(ids, negatives, share):
    random = np.random.default_rng(len(ids))
    inputs, outputs = table(random, 9, 20), table(random, 6, 20)
    parts = np.array([[word, 6 + word % 3] for word in range(6)], np.int32)
    fresh = negatives if share else 6 * negatives
    noise = random.integers(6, size=len(ids) * fresh + 7 * negatives, dtype=np.int32)
    rates = np.linspace(0.1, 0.01, len(ids), dtype=np.float32)
    piece = np.array(ids, np.int32), random.integers(1, 4, len(ids)), noise, negatives, fresh, rates
    plain_inputs, plain_outputs = inputs.astype(np.float64), outputs.astype(np.float64)

    plain_piece(plain_inputs, plain_outputs, parts, *piece)
    csr = np.arange(0, 13, 2), parts.ravel(), np.full(12, 0.5, np.float32)
    train_piece(inputs, outputs, *csr, *piece, aligned_zeros(2, 20))
    np.testing.assert_allclose(inputs, plain_inputs, atol=1e-4)
    np.testing.assert_allclose(outputs, plain_outputs, atol=1e-4)


def test_the_stream_drops_rare_words_and_marks_sentences(tmp_path):
    stream = Stream.write(Tokens.from_lists([[["b", "a", "x"], ["a"]], [], [["a", "b"]]]), 2, tmp_path)
    assert stream.words == ["a", "b"]
    assert stream.ids.tolist() == [1, 0, BREAK, 0, BREAK, 0, 1, BREAK]


def test_the_loss_is_of_pairs_within_sentences(tmp_path):
    stream = Stream.write(Tokens.from_lists([[["a", "b"], ["c", "d"]]]), 1, tmp_path)
    sample = LossSample.draw(stream, window=5, negatives=2, subsample=0)
    assert set(zip(sample.centres, sample.targets[:, 0], strict=True)) == {(0, 1), (2, 3)}
    row = sample.row(np.ones((len(sample.centres), 1)), np.full((4, 1), np.log(3)))
    assert row["train_loss"] == pytest.approx(-np.log(3 / 4) - 2 * np.log(1 / 4))


def test_sampling_follows_word2vec():
    stream = Stream(["a", "b", "c"], np.array([81, 16, 1]), np.empty(0))
    noise = stream.noise_table()
    np.testing.assert_allclose(np.bincount(noise) / len(noise), np.array([27, 8, 1]) / 36, atol=1e-4)
    np.testing.assert_allclose(stream.keep_chances(1 / 98), [1 / 9 + 1 / 81, 1 / 4 + 1 / 16, 1], rtol=1e-6)
