"""Kiwi's vectors against Kiwi's own cosines, and their cache."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.embeddings import kiwi_vectors as source
from pipeline.embeddings.kiwi_vectors import kiwi_vectors, recover_vectors, text_vectors
from pipeline.embeddings.methods import method_class
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.neighbours import nearest
from pipeline.embeddings.vectors import FILE, Vectors
from pipeline.text.documents import Tokens

WORDS = ["가", "나다", "가나"]
SMALL = Vectors(WORDS, np.eye(3, dtype=np.float16), Morphemes.of(WORDS))


def test_the_recovered_vectors_have_kiwis_cosines():
    from kiwipiepy import Kiwi

    kiwi = Kiwi(num_workers=1, load_default_dict=False, load_typo_dict=False, load_multi_dict=False)
    ids = np.random.default_rng(0).integers(20_001, 70_000, 40).tolist()  # none is an anchor
    vectors = recover_vectors(kiwi, ids)
    cosines = [[kiwi.morpheme_similarity(first, second) for second in ids] for first in ids]
    np.testing.assert_allclose(vectors @ vectors.T, cosines, atol=1e-3)


def test_texts_that_share_a_meaning_and_no_word_are_close():
    refund, back, ball, english, empty = text_vectors(["환불해주세요", "반품 원함", "야구 홈런", "abc", ""])
    assert refund @ back > refund @ ball + 0.15
    assert not english.any()
    assert not empty.any()


def test_the_method_gives_vectors_for_inflected_and_compound_words(tmp_path):
    method = method_class("kiwi")()
    method.build(Tokens.from_lists([[["환불을", "원해요"]]]), None, tmp_path, print).save(tmp_path)
    vectors = Vectors.load(tmp_path)
    assert nearest(vectors, "환불", 1)[0][0] == "반품"
    (slow, slowed, refund, of_refund, _), found = vectors.lookup(
        ["느리", "느렸다", "환불", "환불을", "refund"]
    )
    assert slow @ slowed > 0.9
    assert refund @ of_refund > 0.9
    assert found.tolist() == [True] * 4 + [False]
    with pytest.raises(MunseoError, match="for Korean"):
        method.build(Tokens.from_lists([[["refund"]]]), None, tmp_path, print)


@pytest.mark.parametrize("width", [64, 300])
def test_word2vec_from_kiwi_learns_new_words_and_keeps_the_morphemes_that_it_never_saw(tmp_path, width):
    topics = [["北", "미사일", "핵", "발사"], ["KT", "통신", "요금", "가입"]]
    rng = np.random.default_rng(0)
    tokens = Tokens.from_lists([[rng.permutation(topics[row % 2]).tolist()] for row in range(200)])
    method = method_class("word2vec")(pretrained="kiwi", width=width, epochs=5, subsample=0, threads=1)
    method.build(tokens, None, tmp_path, print).save(tmp_path)
    (north, missile, telecom, refund, back), found = Vectors.load(tmp_path).lookup(
        ["北", "미사일", "KT", "환불", "반품을"]
    )
    assert found.all()
    assert north @ missile > north @ telecom + 0.2
    assert refund @ back > refund @ missile + 0.2


@given(st.lists(st.text("가나다 a", max_size=30), max_size=6))
def test_pooling_is_linear_and_the_same_in_any_batch(texts):
    table, weights = np.float32([[1, 2], [3, -1], [0, 5]]), np.float32([[1, 0, 2], [-1, 3, 1]])
    together = SMALL.subwords.pool(texts, table)
    np.testing.assert_allclose(SMALL.subwords.pool(texts, table @ weights), together @ weights, atol=1e-6)
    for text, pooled in zip(texts, together, strict=True):
        np.testing.assert_array_equal(SMALL.subwords.pool(["가" * 20_000] * 3 + [text], table)[3], pooled)


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """An empty cache, and a record of how often it is filled."""
    record = []

    def build():
        record.append(time.sleep(0.1))
        return SMALL

    monkeypatch.setattr(source, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(source, "build_vectors", build)
    return record


def test_callers_that_start_together_build_the_vectors_once(builds):
    with ThreadPoolExecutor(3) as pool:
        loaded = list(pool.map(lambda _: kiwi_vectors.__wrapped__(), range(3)))
    assert [vectors.words for vectors in loaded] == [WORDS] * 3
    assert len(builds) == 1


def test_a_cache_that_is_unwritable_or_damaged_says_what_to_do(builds, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(MunseoError, match="writable"):
        kiwi_vectors.__wrapped__()
    (tmp_path / "cache").unlink()
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / FILE).write_bytes(b"cut off")
    with pytest.raises(MunseoError, match="Delete that folder"):
        kiwi_vectors.__wrapped__()
