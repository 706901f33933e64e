"""How familiar a text is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.runtime.novelty import KnownNgrams, Novelty
from tests import toy

TRAIN = toy.documents(60)
LABELS = sorted(toy.CUES)
NOVELTY, _ = Novelty.fit(TRAIN, LABELS, None)


def ngrams(text, length):
    padded = f" {text.lower()} "
    return [padded[i : i + length] for i in range(len(padded) - length + 1)]


def known_share(text, others, length):
    known = {ngram for other in others for ngram in ngrams(other, length) if any(map(str.isalpha, ngram))}
    own = ngrams(text, length)
    hits = sum(ngram in known for ngram in own)
    return hits / len(own) if hits > 1 else 0


def test_shares_are_those_of_plain_sets_and_leave_a_group_out():
    texts = [*TRAIN.texts, "Only HERE, 12345", "only here too", "", "가"]
    groups = np.arange(len(texts)) // 2
    known, left_out = KnownNgrams.fit(texts, groups)
    others = [np.array(texts)[groups != group].tolist() for group in groups]
    wanted = [known_share(text, rest, known.length) for text, rest in zip(texts, others, strict=True)]
    assert left_out == pytest.approx(wanted)
    new = [*toy.documents(9, 3).texts, "only here", "12345"]
    assert known.shares(new) == pytest.approx([known_share(text, texts, known.length) for text in new])


@given(st.lists(st.text() | st.sampled_from(TRAIN.texts), min_size=1, max_size=5))
def test_familiarity_never_depends_on_the_other_texts(texts):
    together = NOVELTY.familiarity(texts, None)
    assert together.tolist() == [NOVELTY.familiarity([text], None)[0] for text in texts]
    assert ((together >= 0) & (together <= 1)).all()


def test_vectors_far_from_every_class_are_unfamiliar(tmp_path):
    rng = np.random.default_rng(0)
    classes = np.array([LABELS.index(label) for label in TRAIN.labels])
    vectors = (np.eye(8)[classes] + rng.normal(0, 0.2, (60, 8))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    Novelty.fit(TRAIN, LABELS, vectors)[0].save(tmp_path / "novelty.npz")
    novelty = Novelty.load(tmp_path / "novelty.npz")
    assert novelty.familiarity(TRAIN.texts[:2], np.eye(8)[[0, 7]]).tolist() == [1, 0]

    folds = TRAIN.groups % 10

    def nearest_without(row):
        sums = np.array([vectors[(classes == k) & (folds != folds[row])].sum(0) for k in range(3)])
        return (sums @ vectors[row] / np.linalg.norm(sums, axis=1)).max()

    assert novelty.usual_cosine == pytest.approx(np.quantile([*map(nearest_without, range(60))], 0.05), 1e-4)
