"""The hashed n-grams against plain Python, and the solver against scikit-learn's."""

import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from pipeline.classify.linear import packing
from pipeline.classify.linear.features import choose_features, tfidf_matrix
from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.one_vs_rest import Fit, OneVsRest
from pipeline.classify.linear.settings import LinearSettings
from pipeline.classify.linear.solver import STEP, in_steps, solve
from pipeline.runtime.folder import predicting_size
from pipeline.runtime.linear import LinearScorer
from pipeline.runtime.ngrams import Ngrams
from pipeline.text.documents import Documents
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from tests import toy


def runs(units, longest):
    return [tuple(units[i : i + n]) for n in range(1, longest + 1) for i in range(len(units) - n + 1)]


def counted(ngrams, documents):
    """For each document and kind, the count of each bucket."""
    return [
        [dict(zip(k.buckets[a:b].tolist(), k.counts[a:b].tolist(), strict=True)) for k, a, b in spans]
        for kinds in ngrams.count(documents)
        for row in range(len(kinds[0].starts) - 1)
        for spans in [[(kind, kind.starts[row], kind.starts[row + 1]) for kind in kinds]]
    ]


@given(
    st.lists(st.text("가나aAİ1 .😀\n", max_size=12), min_size=1, max_size=6), st.integers(1, 5), st.booleans()
)
def test_counts_are_those_of_plain_python_whatever_the_batch(texts, longest, morphemes):
    documents, ngrams = toy.read(texts), Ngrams(longest, longest, morphemes)
    together = counted(ngrams, documents)
    assert together == [counted(ngrams, documents.take([row]))[0] for row in range(len(texts))]
    for row, (text, (letters, words)) in enumerate(zip(texts, together, strict=True)):
        tokens = documents.tokens.flat(row) if morphemes else re.findall(r"[^\W_]+", text.lower())
        assert sorted(letters.values()) == sorted(Counter(runs(f" {text.lower()} ", longest)).values())
        assert sorted(words.values()) == sorted(Counter(runs(tokens, longest)).values())


def test_features_are_scikit_learns_tfidf():
    documents, ngrams = toy.documents(1500), Ngrams(3, 0)  # more than one batch
    ours = tfidf_matrix(choose_features(ngrams, [documents], 1, 10**6), [documents])[-50:] * STEP
    oracle = TfidfVectorizer(analyzer=lambda text: runs(f" {text} ", 3), sublinear_tf=True)
    theirs = oracle.fit_transform(documents.texts)[-50:]
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=0.01)


@pytest.mark.parametrize("lanes", [1, 3])
def test_the_solver_finds_liblinears_weights(lanes):
    rng = np.random.default_rng(0)
    matrix = sparse.random(200, 30, 0.2, "csr", np.float32, rng)
    signs = np.sign(matrix @ rng.normal(size=(30, lanes)) + rng.normal(0, 0.3, (200, lanes)))
    cost, factors = rng.choice([0, 0.3, 1], (200, lanes)), rng.uniform(0.5, 1.5, (30, lanes))
    weights, bias = solve(in_steps(matrix), signs, cost, factors**2, 0, tolerance=1e-4)
    for lane in range(lanes):
        oracle = LinearSVC(tol=1e-8).fit(matrix.toarray() * factors[:, lane], signs[:, lane], cost[:, lane])
        np.testing.assert_allclose(weights[:, lane], oracle.coef_[0] * factors[:, lane], atol=2e-3)
        assert bias[lane] == pytest.approx(oracle.intercept_[0], abs=2e-3)


def test_a_fold_learns_nothing_from_the_labels_that_it_leaves_out():
    rng = np.random.default_rng(0)
    matrix, membership = sparse.random(60, 40, 0.2, "csr", np.float32, rng), rng.random((60, 3)) < 0.4
    fit, held_out = Fit(1.0, True, np.arange(60) < 40), np.arange(40, 60)
    flipped = np.where(fit.rows[:, None], membership, ~membership)
    first, second = (
        OneVsRest(in_steps(matrix), each, np.ones(60), np.ones(3), 0).margins([fit], held_out)
        for each in (membership, flipped)
    )
    np.testing.assert_array_equal(first, second)


def test_naive_bayes_scales_by_the_log_count_ratio_of_wang_and_manning():
    rng = np.random.default_rng(0)
    matrix, positive = sparse.random(200, 30, 0.2, "csr", np.float32, rng), rng.random(200) < 0.4
    p, q = (1 + (matrix[rows] > 0).sum(0).A1 for rows in (positive, ~positive))
    scaled = matrix.toarray() * np.log((p / p.sum()) / (q / q.sum()))
    problem = OneVsRest(in_steps(matrix), positive[:, None], np.ones(200), np.ones(1), 0)
    margins = problem.margins([Fit(1.0, True, np.ones(200, bool))], np.arange(200))
    np.testing.assert_allclose(
        margins.ravel(), LinearSVC().fit(scaled, positive).decision_function(scaled), atol=0.02
    )


def noisy(count, classes, seed):
    """Each text has its class's word among many rare ones."""
    rng = np.random.default_rng(seed)
    labels = [f"{chr(0xAC00 + 29 * (i % classes))}{chr(0xB800 + 31 * (i % classes))}" for i in range(count)]
    noise = ["".join(map(chr, rng.integers(0xC000, 0xD000, 12))) for _ in labels]
    return toy.read([f"{word} {label}" for word, label in zip(noise, labels, strict=True)], labels)


def fitted(train, validation, context=None, **settings):
    model = Linear(LinearSettings(**settings))
    model.fit(train, validation, context or FitContext("ko"))
    return model


def test_a_size_budget_is_kept_with_the_features_that_matter(tmp_path):
    train, validation = noisy(2000, 5, 0), noisy(100, 5, 1)
    assert len(fitted(train, validation, c=1, naive_bayes=False).stored) > 500_000
    model = fitted(train, validation, c=1, naive_bayes=False, max_megabytes=0.25)
    save_model(tmp_path, "linear", model, TextProcessor("ko", CleanSettings()), train, validation)
    assert predicting_size(tmp_path) <= 250_000
    assert model.score(noisy(100, 5, 2)) == 1


def test_many_classes_are_stored_sparsely_and_searched_on_a_few(tmp_path, monkeypatch):
    train, validation, test = noisy(400, 40, 0), noisy(80, 40, 1), noisy(80, 40, 2)
    dense = fitted(train, validation, c=0.5, naive_bayes=False)
    monkeypatch.setattr(packing, "_MAX_DENSE_WEIGHTS", 1000)
    monkeypatch.setattr(packing, "_MAX_SPARSE_WEIGHTS", 40 * 3000)
    fitted(train, validation, c=0.5, naive_bayes=False).save(tmp_path)
    loaded = LinearScorer.open(tmp_path, {})
    assert len(loaded.weights.weights) < 0.3 * dense.weights.weights.size
    np.testing.assert_allclose(loaded.logits(test), dense.logits(test), atol=0.05)
    monkeypatch.setattr("pipeline.classify.linear.search._WORK", 0)
    assert fitted(train, validation).score(test) == 1


def test_many_rows_are_searched_on_a_sample_and_all_are_learned(monkeypatch):
    train, validation = noisy(400, 20, 0), noisy(80, 20, 1)
    monkeypatch.setattr("pipeline.classify.linear.search._WORK", 0)
    monkeypatch.setattr("pipeline.classify.linear.search._SAMPLED_ROWS", 10)  # too few for 20 classes
    rows = []
    model = fitted(train, validation, FitContext("en", report=rows.append))
    assert {row["c"] for row in rows} == {0.125, 0.5, 2}
    assert max(row["validation_score"] for row in rows) < 1 == model.score(noisy(80, 20, 2))


@pytest.mark.parametrize("telling", [False, True])
def test_morphemes_are_used_only_if_they_earn_their_place(telling):
    def documents(count):
        labels = ["가", "나"] * count
        texts = [f"글 {i // 2}" if telling else f"{label} {i}" for i, label in enumerate(labels)]
        return Documents.of(texts, [[[label]] for label in labels], labels)

    model = fitted(documents(40), documents(10), FitContext("ko", named_tokenizer=True))
    assert model.reads_tokens == telling
    assert not fitted(documents(40), documents(10)).reads_tokens


def test_the_chosen_candidate_is_reported_last():
    rows = []
    fitted(noisy(30, 3, 0), noisy(9, 3, 1), FitContext("ko", report=rows.append))
    assert len(rows) == 6
    assert rows[-1]["validation_score"] == max(row["validation_score"] for row in rows)
