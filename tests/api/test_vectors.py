import numpy as np
import pytest
from gensim.models import KeyedVectors

import munseo
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.neighbours import nearest
from pipeline.embeddings.vectors import Vectors

WORDS = ["환불", "반품", "배송", "택배"]
TABLE = np.float32([[1, 0], [0.8, 0.6], [0, 1], [-0.6, 0.8]])


def test_plain_vectors_are_gensims_own(tmp_path):
    Vectors(WORDS, TABLE).save(tmp_path)
    vectors = munseo.load_vectors(tmp_path)
    assert type(vectors) is KeyedVectors
    assert vectors.most_similar("환불", topn=1) == [("반품", pytest.approx(0.8))]
    assert "환불을" not in vectors


def test_subword_vectors_know_unseen_words(tmp_path):
    stored = Vectors(WORDS, TABLE, Morphemes.of(WORDS))
    stored.save(tmp_path)
    vectors = munseo.load_vectors(str(tmp_path))
    assert dict(vectors.most_similar("택배배송", topn=3)) == pytest.approx(
        dict(nearest(stored, "택배배송", 3))
    )
    assert vectors.similarity("환불을", "환불") == pytest.approx(1)
    with pytest.raises(KeyError):
        vectors.most_similar("refund")
