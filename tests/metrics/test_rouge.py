import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from pipeline.metrics.rouge import NAMES, letters, repeats, rouge, words

PUBLIC = RougeScorer(list(NAMES))
ENGLISH = ["the", "The", "bank", "cuts", "rates", "again", "2024", ",", "!"]
KOREAN = dict(zip(ENGLISH, ["그", "그", "은행", "인하", "금리", "또", "2024", "·", "…"], strict=True))
titles = st.lists(st.sampled_from(ENGLISH), max_size=80)


@given(titles, titles)
def test_agrees_with_the_public_implementation_in_either_script(ours, theirs):
    expected = {name: s.fmeasure for name, s in PUBLIC.score(" ".join(theirs), " ".join(ours)).items()}
    assert rouge(words(ours), words(theirs)) == pytest.approx(expected)
    assert rouge(words(map(KOREAN.get, ours)), words(map(KOREAN.get, theirs))) == pytest.approx(expected)


@pytest.mark.parametrize("units", [letters, lambda text: words(text.split())])
def test_hangul_counts(units):
    title = "정부 예산안 발표"
    assert rouge(units(title), units(title)) == dict.fromkeys(NAMES, 1.0)
    assert rouge(units(unicodedata.normalize("NFD", title)), units(title)) == dict.fromkeys(NAMES, 1.0)
    assert all(score < 1 for score in rouge(units("2024 예산안"), units("2024 야구")).values())
    assert rouge(units(""), units(title)) == dict.fromkeys(NAMES, 0.0)


def test_letters_ignore_spacing_and_punctuation():
    assert letters("산림청, 사유림 742ha") == letters("산림청 사유 림 742 HA") == list("산림청사유림742ha")


def test_repeats_are_of_words_not_of_particles_or_marks():
    assert repeats(["독일", "한지", "독일"])
    assert repeats(["Bank", "to", "bank"])
    assert not repeats(["나", "의", "'", "너", "의", "'", "...", "..."])
