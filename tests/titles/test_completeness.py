"""The articles here are model-written."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from pipeline.titles import completeness
from pipeline.titles.completeness import Completeness, ending_features

WHO = ["교육부", "시의회", "박 시장", "연구진", "노조", "이 장관"]
WHAT = ["예산", "급식 제도", "새 노선", "안전 기준", "지원 사업"]
DID = ["확대", "개편 추진", "전면 재검토", "늘린다"]
SAID = ["바꾸겠다", "더 늘려야", "지킬 것"]


@pytest.fixture(scope="module")
def learned():
    rng, titles, bodies = random.Random(0), [], []
    for _ in range(300):
        who, what = rng.choice(WHO), rng.choice(WHAT)
        titles.append(rng.choice([f"{who}, {what} {rng.choice(DID)}", f"{who} “{what} {rng.choice(SAID)}”"]))
        bodies.append(
            f"{who}는 “{what}를 알리기 위해 현장에 갈 생각”이라며 “어쩐지 그런가 싶다”고 3일 밝혔다."
        )
    return Completeness.learn(titles, bodies, 0)


@pytest.mark.parametrize("title", ["김 위원장, 돌봄 교실 확대", "김 위원장 “입시 바꾸겠다”"])
def test_a_new_title_of_the_usual_form_passes(learned, title):
    assert learned(title) > 0.5


@pytest.mark.parametrize(
    "title",
    [
        "김 위원장 “새 제도를 익히기 위해 학교에 갈”",
        "“그래서 그런가 보다”",
        "교육부, 급식 제도를",
        "개편 추진",
    ],
)
def test_a_cut_title_or_a_fragment_fails(learned, title):
    assert learned(title) < 0.4


def test_the_stored_weights_give_scikit_learns_probabilities():
    good, bad = ["예산 확대", "노선 확대"] * 9, ["예산을 위해", "노선을"] * 12
    rows = DictVectorizer().fit_transform(dict.fromkeys(ending_features(text), 1) for text in good + bad)
    oracle = LogisticRegression(C=0.5, class_weight="balanced").fit(rows, [1] * 18 + [0] * 24)
    weights = completeness._fit(ending_features, good, bad)
    ours = [completeness._probability(weights, ending_features(text)) for text in good + bad]
    assert ours == pytest.approx(oracle.predict_proba(rows)[:, 1].tolist(), abs=0.005)


@given(st.text(max_size=20))
def test_any_text_gets_a_share(learned, text):
    assert 0 <= learned(text) <= 1
