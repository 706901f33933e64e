from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.lexicon import Lexicon


def longest_matches(text, words):
    found, position = [], 0
    while position < len(text):
        word = max((word for word in words if text.startswith(word, position)), key=len, default="")
        found += [word] if word else []
        position += len(word) or 1
    return found


@given(
    st.lists(st.text("가나다😀", min_size=1, max_size=4), min_size=1, max_size=12, unique=True),
    st.lists(st.text("가나다라 \n😀😁", max_size=40), max_size=5),
)
def test_it_finds_what_a_plain_loop_finds(words, texts):
    matches = Lexicon.of(words).find(texts)
    spans = zip(matches.starts[:-1], matches.starts[1:], strict=True)
    found = [[words[row] for row in matches.rows[start:end]] for start, end in spans]
    assert found == [longest_matches(text, words) for text in texts]


def test_words_that_overlap_all_along_a_text_are_taken_in_turn():
    matches = Lexicon.of(["가나", "나가"]).find(["가나" * 500, "나" + "가나" * 3])
    assert matches.rows.tolist() == [0] * 500 + [1] * 3
