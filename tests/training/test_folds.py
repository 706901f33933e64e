"""Groups, folds and cross-validation."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import PredefinedSplit
from sklearn.model_selection import cross_val_predict as oracle_predict

import munseo
from pipeline.base.errors import MunseoError
from pipeline.classify.base import Classifier, ClassifierSettings
from pipeline.corpus.groups import group_texts, name_hashes, name_warnings
from pipeline.metrics.classification import design_effect
from pipeline.runtime.precision import PrecisionCurve
from pipeline.runtime.record import HeldOut
from pipeline.training.folds import Folds, hold_out
from pipeline.training.held_out import cross_val_predict
from pipeline.training.model import FitContext
from tests import toy
from tests.promotion.exports import export

TEXTS = [text for text, _ in export(60)]


@pytest.mark.parametrize(
    ("plain", "other", "together"),
    [
        ("배송 언제 오나요", "배송 언제 오나요? 감사합니다", True),
        ("주문한 상품이 아직 안 왔어요", "안녕하세요. 주문한 상품이 아직 안 왔어요 확인 부탁드려요", True),
        ("Where is my new card?", "Hi there, where is my new card? Thanks", True),
        ("배송 언제 오나요", "환불 언제 오나요", False),
        ("좋아요", "안 좋아요", False),
        ("배송 언제 오나요", "배송 언제 오나요 그리고 지난번에 말씀드린 환불건은요", False),
    ],
)
def test_a_text_with_a_few_words_added_at_its_ends_is_a_near_copy(plain, other, together):
    first, second = group_texts([plain, other]).ids
    assert (first == second) == together


@pytest.mark.parametrize(
    "variants",
    [
        ("hello there {text}", "{text} thank you"),
        ("order 2024{row}17 {text}", "{text} order 88{row}0123"),
        ("{text}", "{text} thanks a lot and kind regards, sent from my phone"),
        ("{text}", "{typo}"),
        ("{text} {footer}", "good morning {text} {footer}"),
    ],
)
def test_one_message_with_another_greeting_number_footer_or_typo_is_one_group(variants):
    footer = "this message is confidential and meant only for its addressee so delete it otherwise " * 2
    short = [text[:28] for text, _ in export(200)]
    texts = [
        variant.format(text=text, row=row, typo=text[:3] + text[4:], footer=footer)
        for variant in variants
        for row, text in enumerate(short)
    ]
    first, second = group_texts(texts).ids.reshape(2, -1)
    assert np.mean(first == second) > 0.95
    assert len(set(first)) > 180


def test_a_group_with_most_rows_stays_in_train_and_draws_a_warning_as_blank_ones_do():
    for name in ("guest", "anonymous", "비회원", "none", "-", "unknown"):
        names = [name] * 48 + [str(row) for row in range(12)]
        documents = replace(toy.read(TEXTS, ["a", "b"] * 30), stored_groups=group_texts(TEXTS, names).ids)
        assert len(hold_out(documents)[0]) > 48
    assert "One group holds 80%" in next(name_warnings(name_hashes(names)))
    assert "50% of the rows have no group" in next(name_warnings(name_hashes(["a", "b", None, None])))


@given(st.randoms(use_true_random=False), st.integers(1, 59))
def test_a_group_keeps_its_id_in_any_order_and_as_the_data_grows(rng, first):
    names = [f"shop {row // 3}" if row % 2 else None for row in range(60)]
    before = dict(zip(TEXTS, group_texts(TEXTS[:first], names[:first]).ids, strict=False))
    rows = [*zip(TEXTS, names, strict=True), *((f"{text} thanks", None) for text in TEXTS[::4])]
    rng.shuffle(rows)
    texts, names = zip(*rows, strict=True)
    now = dict(zip(texts, group_texts(texts, names).ids, strict=True))
    assert {text: now[text] for text in before} == before
    assert all(now[f"{text} thanks"] == now[text] for text in TEXTS[::4])


def test_a_greeting_that_every_group_has_does_not_merge_them():
    found = group_texts(TEXTS + ["감사합니다"] * 10, [str(row % 10) for row in range(70)])
    assert len(set(found.ids)) == 10
    assert "share texts" in found.warnings[0]


class Ridge(Classifier):
    """Its features are the numbers in the text."""

    def learn(self, train, validation, context):
        texts, labels = train.texts + validation.texts, train.labels + validation.labels
        self.ridge = RidgeClassifier().fit(np.loadtxt(texts), labels)

    def logits(self, documents):
        return self.ridge.decision_function(np.loadtxt(documents.texts, ndmin=2))

    write = read = None


def test_cross_val_predict_agrees_with_scikit_learn_and_an_unseen_class_is_never_the_answer():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(120, 4)), rng.choice(["a", "b", "c"], 120).tolist()
    groups = rng.integers(2**60, size=40).astype(np.uint64).repeat(3)

    def predicted(labels):
        documents = replace(
            toy.read([" ".join(map(str, row)) for row in features], labels), stored_groups=groups
        )
        model = Ridge(ClassifierSettings())
        model.fit(*hold_out(documents), FitContext("en"))
        return cross_val_predict(model, documents, 4, FitContext("en"))

    split = PredefinedSplit(Folds(groups, 4).numbers)
    expected = oracle_predict(RidgeClassifier(), features, labels, cv=split, method="decision_function")
    np.testing.assert_allclose(predicted(labels), expected, atol=1e-9)
    alone = predicted(["rare", *labels[1:]])[0]
    assert alone[3] == alone.min()


def test_a_class_with_one_row_is_an_error_out_of_fold_though_its_name_gives_it_away():
    texts, labels = zip(*export(100), ("parking space wanted", "parking space"), strict=True)
    fitted = munseo.TextClassifier("linear", {"c": 2}).fit(texts, labels)
    assert fitted.predict(["a parking space"]).tolist() == ["parking space"]
    answers = fitted.model_.held_out_answers
    assert answers.predicted[answers.truth.index("parking space")] != "parking space"


def test_a_held_out_prediction_is_only_for_the_text_that_it_was_made_for():
    documents = toy.documents(6)
    held_out = HeldOut.of("validation", documents.take([0, 1, 2]), np.eye(3))
    assert held_out.scores_for(documents.take([2, 0])).argmax(1).tolist() == [2, 0]
    for asked in (documents.take([3]), replace(documents.take([0]), texts=["다른 글"])):
        with pytest.raises(MunseoError, match="no held-out prediction for 1 rows"):
            held_out.scores_for(asked)


def test_rows_that_err_together_promise_no_more_than_one_of_them():
    rng = np.random.default_rng(0)
    confidence, correct = rng.random(300), rng.random(300) < 0.9
    groups = np.arange(300).repeat(5)
    assert design_effect(correct.repeat(5), groups) == pytest.approx(5, rel=0.05)
    assert design_effect(correct, np.arange(300)) == 1
    once = PrecisionCurve.of(confidence, correct)
    copied = PrecisionCurve.of(confidence.repeat(5), correct.repeat(5), groups)
    assert copied.highest() == pytest.approx(once.highest(), abs=0.01)


def test_the_estimator_holds_out_whole_groups():
    """A text gives away its group, and the labels of the groups are random."""
    rng = np.random.default_rng(0)
    groups, labels = np.arange(60).repeat(4), rng.choice(["a", "b"], 60).repeat(4)
    texts = [f"{TEXTS[group][:20]} {TEXTS[rng.integers(60)][-6:]}{row}" for row, group in enumerate(groups)]

    def held_out_accuracy(**given):
        fitted = munseo.TextClassifier("linear", {"c": 1}).fit(texts, labels, **given)
        return fitted.model_.held_out_answers.correct().mean()

    assert held_out_accuracy() > 0.9
    assert held_out_accuracy(groups=groups) < 0.7
    with pytest.raises(MunseoError, match="one group for each text"):
        held_out_accuracy(groups=groups[1:])
