import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.titles.textrank import select, textrank

bodies = st.lists(st.lists(st.sampled_from([*"가나다라마바", "."]), min_size=1, max_size=8), max_size=8)


@given(st.lists(st.lists(st.sampled_from("가나다라"), min_size=1, max_size=5), min_size=2, max_size=6))
def test_agrees_with_plain_iteration(sentences):
    sentences = [[*sentence, "공통"] for sentence in sentences]
    nodes = range(len(sentences))
    edges = [
        [(a is not b) * len(set(a) & set(b)) / (math.log(len(a)) + math.log(len(b))) for b in sentences]
        for a in sentences
    ]
    ranks = [1.0] * len(sentences)
    for _ in range(150):
        ranks = [0.15 + 0.85 * sum(edges[j][i] / sum(edges[j]) * ranks[j] for j in nodes) for i in nodes]
    assert (textrank(sentences) * len(sentences)).tolist() == pytest.approx(ranks, abs=1e-5)


@given(bodies, st.integers(1, 30), st.sampled_from(["lead", "textrank", "lead-textrank"]))
def test_fills_the_budget_in_the_bodys_order(sentences, budget, selection):
    chosen, total = select(sentences, budget, selection).tolist(), sum(map(len, sentences))
    assert chosen == sorted(set(chosen) & set(range(total)))
    assert len(chosen) == min(budget, total)


def test_plain_takes_the_central_sentence_and_biased_the_early_ones():
    sentences = [list(letters) for letters in ("가나다", "가마바", "사아자", "차카타", "마사차")]
    assert select(sentences, 3, "textrank").tolist() == [12, 13, 14]
    assert textrank(sentences, lead=True)[0] > 2 * textrank(sentences)[0]
    assert select(sentences, 6, "lead-textrank").tolist() == [0, 1, 2, 3, 4, 5]
