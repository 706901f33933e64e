import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.embeddings.ngrams import BEGIN, END, incidence, index_ngrams
from pipeline.text.jamo import decompose

WORDS = st.lists(
    st.text("먹었다가나월ㅋㅠ3e<😀", min_size=1, max_size=7), min_size=1, max_size=8, unique=True
)
SIZES = st.sampled_from([((1, 4), (3, 5)), ((1, 6), (3, 5)), ((2, 4), None), (None, (3, 6))])


def plain_ngrams(word, syllables, jamo):
    def windows(text, sizes):
        ns = range(sizes[0], sizes[1] + 1) if sizes else []
        return {text[i : i + n] for n in ns for i in range(len(text) - n + 1)}

    marked = BEGIN + word + END
    return windows(decompose(marked), jamo) | set(
        map(decompose, windows(word if jamo else marked, syllables))
    )


def test_the_papers_example_has_27_ngrams():
    assert incidence(["먹었다"], (1, 4), (3, 5))[1].sum() == 27


def test_syllable_ngrams_stay_aligned_after_a_digit():
    _, has = incidence(["3월달에", "월달"], (2, 2), (12, 12))
    assert (has @ has.T).toarray()[0, 1] == 1


@given(WORDS, SIZES)
def test_words_share_the_same_ngrams_as_by_slicing_strings(words, sizes):
    _, has = incidence(words, *sizes)
    sets = [plain_ngrams(word, *sizes) for word in words]
    assert (has @ has.T).toarray().tolist() == [[len(a & b) for b in sets] for a in sets]


@given(WORDS, SIZES)
def test_merged_rows_move_words_as_separate_rows_would(words, sizes):
    _, parts, _ = index_ngrams(words, np.ones(len(words)), *sizes, max_rows=10**6)
    sets = [plain_ngrams(word, *sizes) | {("own", word)} for word in words]
    # A step on word b reaches word a through each part that they share.
    assert (parts @ (parts > 0).T).toarray().tolist() == [[len(a & b) for b in sets] for a in sets]


@given(WORDS, SIZES, st.integers(0, 40))
def test_lookup_composes_what_training_composed_under_any_cap(words, sizes, extra_rows):
    index, parts, _ = index_ngrams(words, np.ones(len(words)), *sizes, len(words) + extra_rows)
    assert parts.shape[1] <= len(words) + extra_rows
    table = np.random.default_rng(0).normal(size=(parts.shape[1], 5)).astype(np.float32)
    trained = parts @ table / parts.sum(axis=1)[:, None]
    np.testing.assert_allclose(index.compose(words, np.arange(len(words)), table), trained, atol=1e-5)


def test_the_cap_drops_the_rarest_ngrams():
    _, parts, wanted = index_ngrams(["ab", "ac", "xy", "xz"], np.array([1, 1, 9, 9]), (1, 1), (9, 9), 5)
    assert wanted == 6
    assert parts.toarray()[:, 4].tolist() == [0, 0, 1, 1]


def test_hashes_do_not_change_since_saved_vectors_hold_them():
    assert incidence(["가"], (1, 1), (9, 9))[0].tolist() == [14655359733350592431]
