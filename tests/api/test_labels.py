"""The estimator reads labels as a workspace does, and takes what scikit-learn's users give it."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import munseo
from munseo.weights import repeated_rows

ITEMS = ["운동화", "가방", "우산", "머그컵", "담요", "스탠드", "키보드", "물병", "모자", "양말"]
SAID = {
    "배송": "배송이 아직 안 왔어요",
    "환불": "결제 취소하고 환불해 주세요",
    "불량": "받자마자 고장 났어요",
}
TEXTS = [f"{item} {said}" for item in ITEMS for said in SAID.values()]
LABELS = list(SAID) * len(ITEMS)


def fitted(labels, texts=TEXTS, **options):
    return munseo.TextClassifier("linear").fit(texts, labels, **options)


def test_spellings_are_one_class_and_unlabelled_rows_are_not_scored():
    spellings = [lambda label: label + " ", lambda label: unicodedata.normalize("NFD", label), str]
    typed = [spellings[row // 3 % 3](label) for row, label in enumerate(LABELS)]
    model = fitted(typed)
    assert model.classes_.tolist() == sorted(SAID)
    for blank in ("", None, np.nan):
        assert model.score(TEXTS, [blank] * 9 + typed[9:]) == 1
    assert model.score(TEXTS[:3], ["배송", "배송", None], sample_weight=[3, 1, 9]) == 0.75


@pytest.mark.parametrize("classes", [[2, 3, 10], [1, 2, "기타"]])
def test_order_and_type_survive_saving(tmp_path, classes):
    model = fitted(classes * len(ITEMS))
    model.save(tmp_path / "model")
    loaded = munseo.load(tmp_path / "model")
    assert loaded.labels == model.classes_.tolist() == model.predict(TEXTS[:3]).tolist() == classes
    assert [answer["label"] for answer in loaded.predict(TEXTS[:3])] == classes
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_weights_settle_a_conflict():
    texts = [*TEXTS, *["영수증 주세요"] * 2]
    for weights, winner in (([4, 1], "배송"), ([1, 4], "환불"), ([1, 0], "배송")):
        model = fitted([*LABELS, "배송", "환불"], texts, sample_weight=[1] * len(TEXTS) + weights)
        assert model.predict(texts[-1:]).tolist() == [winner]


@given(st.lists(st.sampled_from([0, 0.5, 0.75, 1.3, 4]), min_size=1).filter(any))
def test_each_weights_rows_come_as_often_as_it_says(weights):
    weights = np.array(weights)
    copies = np.bincount(repeated_rows(weights), minlength=len(weights))
    wanted = weights / weights[weights > 0].min()
    assert ((copies > 0) == (weights > 0)).all()
    for weight in set(weights):
        assert abs((copies - wanted)[weights == weight].sum()) <= 1


def test_a_grid_search_can_set_one_setting():
    original = munseo.TextClassifier("linear", {"seed": 1})
    changed = clone(original).set_params(settings__c=0.5, language="ko")
    assert (changed.settings, changed.get_params()["settings__c"]) == ({"seed": 1, "c": 0.5}, 0.5)
    assert (original.settings, clone(changed).settings) == ({"seed": 1}, changed.settings)
