"""Each forward pass against the papers' equations, in numpy, a document at a time."""

import numpy as np
import pytest
import torch
from scipy.signal import correlate2d
from scipy.special import expit, softmax

from pipeline.classify.criteria import fit_confidence, fit_temperature
from pipeline.embeddings.vectors import Vectors
from pipeline.models import model_class
from pipeline.training.model import FitContext
from tests import toy

TRAIN = toy.documents(30)
DOCUMENTS = toy.read([*TRAIN.texts[:6], "환불", "없는말 택배"])


def build(kind, features=None, **settings):
    kind = model_class(kind)
    model = kind(kind.settings_class.parse({"width": 6, "min_count": 1, "device": "cpu", **settings}, "test"))
    model.labels = sorted(toy.CUES)
    model.trainer(TRAIN, TRAIN, FitContext("ko", features))
    for weight in model.network.parameters():
        weight.data.normal_(0, 0.5)
    return model, {name: tensor.double().numpy() for name, tensor in model.network.state_dict().items()}


def embed(model, w, tokens):
    return w["words.table.weight"][[model.words.index.get(token, 0) for token in tokens]]


def gru(w, name, suffix, inputs):
    h, states = np.zeros(w[f"{name}.weight_hh_l0"].shape[1]), []
    for x in inputs:
        xr, xz, xn = np.split(w[f"{name}.weight_ih_l0{suffix}"] @ x + w[f"{name}.bias_ih_l0{suffix}"], 3)
        hr, hz, hn = np.split(w[f"{name}.weight_hh_l0{suffix}"] @ h + w[f"{name}.bias_hh_l0{suffix}"], 3)
        z = expit(xz + hz)
        states.append(h := (1 - z) * np.tanh(xn + expit(xr + hr) * hn) + z * h)
    return np.array(states)


def lstm(w, name, inputs):
    h = c = np.zeros(w[f"{name}.weight_hh_l0"].shape[1])
    states = []
    for x in inputs:
        gates = (
            w[f"{name}.weight_ih_l0"] @ x
            + w[f"{name}.weight_hh_l0"] @ h
            + w[f"{name}.bias_ih_l0"]
            + w[f"{name}.bias_hh_l0"]
        )
        i, f, g, o = np.split(gates, 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        states.append(h := expit(o) * np.tanh(c))
    return np.array(states)


def attention(w, name, states):
    u = np.tanh(states @ w[f"{name}.project.weight"].T + w[f"{name}.project.bias"])
    return softmax(u @ w[f"{name}.context.weight"][0])


def attend(w, name, states):
    return attention(w, name, states) @ states


def bigru(w, name, x):
    return np.hstack([gru(w, f"{name}.gru", "", x), gru(w, f"{name}.gru", "_reverse", x[::-1])[::-1]])


def average(w, name, states):
    return states.mean(0)


def greatest(w, name, states):
    return states.max(0)


def blstm_states(model, w, row):
    x = embed(model, w, DOCUMENTS.tokens.flat(row)[: model.max_length])
    return lstm(w, "lstm.onward", x) + lstm(w, "lstm.reverse", x[::-1])[::-1]


def check(model, expected):
    np.testing.assert_allclose(
        model.logits(DOCUMENTS), [expected(row) for row in range(len(DOCUMENTS))], atol=2e-4
    )


@pytest.mark.parametrize(("kind", "pool"), [("han", attend), ("han-ave", average), ("han-max", greatest)])
def test_han(kind, pool):
    model, w = build(kind, hidden=4)

    def level(name, x):
        return pool(w, f"{name}_pooling", bigru(w, f"{name}_encoder", x))

    def expected(row):
        sentences = np.array([level("word", embed(model, w, s)) for s in DOCUMENTS.tokens.sentences(row)])
        return w["output.weight"] @ level("sentence", sentences) + w["output.bias"]

    check(model, expected)


def test_han_explains_by_its_attention_weights():
    model, w = build("han", hidden=4)
    explanation = model.explain(toy.read(["오늘 환불 문의 . 택배 언제 ."]))
    words = [bigru(w, "word_encoder", embed(model, w, sentence)) for sentence in explanation.sentences]
    sentences = bigru(
        w, "sentence_encoder", np.array([attend(w, "word_pooling", states) for states in words])
    )
    assert len(words) == 2
    np.testing.assert_allclose(
        explanation.sentence_weights, attention(w, "sentence_pooling", sentences), atol=1e-5
    )
    for weights, states in zip(explanation.word_weights, words, strict=True):
        np.testing.assert_allclose(weights, attention(w, "word_pooling", states), atol=1e-5)


@pytest.mark.parametrize(("kind", "pool"), [("blstm", greatest), ("blstm-att", attend)])
def test_blstm(kind, pool):
    model, w = build(kind, hidden=5)
    check(
        model,
        lambda row: (
            w["head.output.weight"] @ pool(w, "head.pooling", blstm_states(model, w, row))
            + w["head.output.bias"]
        ),
    )


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("blstm-2dpool", {"pool": (2, 3)}),
        ("blstm-2dcnn", {"filters": 3}),
        ("blstm-2dcnn", {"filters": 19, "filter": (4, 2), "pool": (3, 2)}),
    ],
)
def test_two_dimensional_blstm(kind, sizes):
    model, w = build(kind, hidden=9, max_length=13, **sizes)
    p, q = model.settings.pool

    def expected(row):
        states = blstm_states(model, w, row)
        maps = np.pad(states, [(0, 13 - len(states)), (0, 0)])[..., None]
        if kind == "blstm-2dcnn":
            filters = zip(w["head.convolution.weight"][:, 0], w["head.convolution.bias"], strict=True)
            maps = np.dstack([np.tanh(correlate2d(maps[..., 0], m, "valid") + b) for m, b in filters])
        rows, columns = maps.shape[0] // p, maps.shape[1] // q
        pooled = maps[: rows * p, : columns * q].reshape(rows, p, columns, q, -1).max((1, 3))
        pooled[np.arange(rows) * p >= len(states)] = 0
        return model.network.head.gain * w["head.weight"].reshape(3, -1) @ pooled.ravel() + w["head.bias"]

    check(model, expected)


@pytest.mark.parametrize("sizes", [{"filters": 3}, {"filters": 19, "filter": (4, 2), "pool": (3, 2)}])
def test_the_fused_convolution_has_torchs_values_and_gradients(sizes):
    model, _ = build(
        "blstm-2dcnn", hidden=9, max_length=13, embedding_dropout=0, lstm_dropout=0, dropout=0, **sizes
    )
    batch, weights = (
        model.inputs(DOCUMENTS).batch(np.arange(len(DOCUMENTS))),
        list(model.network.parameters())[1:],
    )
    results = []
    for fused in (True, False):
        scores = model.network.train(fused)(batch)
        results.append((scores, torch.autograd.grad(scores.square().sum(), weights)))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


def test_cnn():
    model, w = build("cnn", filters=4, windows=[2, 3], max_length=50)

    def expected(row):
        x, features = embed(model, w, DOCUMENTS.tokens.flat(row)), []
        for i, h in enumerate([2, 3]):
            padded = np.pad(x, [(h - 1, h - 1), (0, 0)])
            for m, b in zip(w[f"convolutions.{i}.weight"], w[f"convolutions.{i}.bias"], strict=True):
                features.append(max((correlate2d(padded, m.T, "valid") + b).max(), 0))
        return w["output.weight"] @ features + w["output.bias"]

    check(model, expected)


def test_bag_of_means():
    model, w = build("bag-of-means")
    check(
        model,
        lambda row: (
            w["output.weight"] @ embed(model, w, DOCUMENTS.tokens.flat(row)).mean(0) + w["output.bias"]
        ),
    )


def test_a_word_outside_the_vocabulary_takes_its_pretrained_vector(tmp_path):
    table = np.random.default_rng(0).normal(size=(3, 6)).astype(np.float32)
    Vectors(["택배", "환불", "없는말"], table).save(tmp_path)
    model, w = build("bag-of-means", tmp_path, standardize=False)
    assert "없는말" not in model.words.words
    expected = w["output.weight"] @ table[2] + w["output.bias"]
    np.testing.assert_allclose(model.logits(toy.read(["없는말"]))[0], expected, atol=2e-3)


def test_confidence_allows_for_rows_of_classes_that_training_lacked():
    rng = np.random.default_rng(0)
    logits = 8 * rng.normal(size=(4000, 20))
    targets = (logits + rng.gumbel(size=logits.shape)).argmax(1)  # a draw from the softmax
    targets[:800] = -1
    decisions = fit_confidence(2 * logits, targets)
    assert (decisions.temperature, decisions.smoothing) == pytest.approx((2, 0.21), rel=0.2)
    scores = decisions.scores(2 * logits)
    assert scores.max() < 0.83
    np.testing.assert_allclose(scores.sum(1), 1)
    np.testing.assert_allclose(decisions.logits_of(scores), decisions.calibrated(2 * logits))


def test_temperature_scaling_recovers_a_known_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 3))
    targets = (rng.random((len(logits), 1)) > softmax(logits, axis=1).cumsum(1)).sum(1)
    assert fit_temperature(3 * logits, targets) == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("kind", ["blstm-att", "blstm-2dcnn"])
def test_the_adversarial_loss_is_taken_along_each_documents_own_gradient(kind):
    model, _ = build(kind, hidden=5, adversarial=0.5)
    network = model.network.eval()
    inputs = model.inputs(toy.read(["환불 택배 없는말", "택배"]))

    def loss(document, perturbation):
        logits = network(inputs.batch(np.array([document])), torch.from_numpy(perturbation))
        return -np.log(softmax(logits.detach().numpy()[0])[1])

    expected = []
    for document, length in enumerate(inputs.lengths):
        steps = 1e-3 * np.eye(length * 6, dtype=np.float32).reshape(-1, length, 6)
        slopes = np.reshape([loss(document, step) - loss(document, -step) for step in steps], (length, 6))
        expected.append(loss(document, 0.5 * slopes / np.linalg.norm(slopes)))
    found = model.batch_loss(inputs.batch(np.arange(2)), lambda logits: -logits.log_softmax(1)[:, 1].mean())
    assert found.item() == pytest.approx(np.mean(expected), rel=1e-2)
    assert all(weight.grad is None for weight in network.parameters())
