import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus.duplicates import MAX_ADDED_WORDS, MIN_CORE_BYTES, CopyIndex, bare, join
from pipeline.corpus.letters import Words


@given(st.lists(st.text(st.characters() | st.sampled_from("İΣa _\n"), max_size=12), max_size=5))
def test_bare_texts_are_those_of_the_regular_expression(texts):
    found = Words.of(texts).bare_texts
    assert [letters or text for letters, text in zip(found, texts, strict=True)] == list(map(bare, texts))


def cores(text):
    words = re.findall(r"[^\W_]+", text.lower())
    whole = len("".join(words).encode())
    for front, back in np.ndindex(MAX_ADDED_WORDS + 1, MAX_ADDED_WORDS + 1):
        core = "".join(words[front : max(len(words) - back, 0)])
        if max(MIN_CORE_BYTES, whole / 2) <= len(core.encode()) < whole:
            yield core


@given(
    st.lists(
        st.lists(st.sampled_from(["배송 문의", "배송문의!", "Hi", "é"]), max_size=6).map(" ".join), min_size=1
    )
)
def test_a_text_with_added_words_joins_its_core(texts):
    index = CopyIndex()
    index.add(texts[:2])
    index.add(texts[2:])
    pairs = [(a, b) for a, b in np.ndindex(len(texts), len(texts)) if bare(texts[b]) in cores(texts[a])]
    longer, shorter = np.array(pairs, np.int64).reshape(-1, 2).T
    assert index.near_copies().tolist() == join(index.copies(), longer, shorter).tolist()
