"""`linear` with Kiwi's vectors, and class names as examples."""

import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.embeddings.kiwi_vectors import kiwi_vectors
from pipeline.models import model_class
from pipeline.runtime.morpheme_weights import MorphemeWeights
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.training.model import FitContext, SoftTargets
from pipeline.training.saving import save_model
from tests import toy

WORDS = {
    "0": "야구 축구 농구 배구 골프 테니스 수영 마라톤 탁구 권투 투수 심판 결승 우승 타자 득점 씨름 하키 펜싱 레슬링",
    "1": "김치 된장 국수 만두 라면 피자 불고기 찌개 냉면 튀김 두부 잡채 순대 떡볶이 볶음 나물 파스타 샐러드 어묵 족발",
}


def documents(words):
    """One word a text, so that only a word's meaning tells the class of another."""
    rows = [(word, label) for label, all_words in WORDS.items() for word in all_words.split()[words]]
    return toy.read(*zip(*rows, strict=True))


TRAIN, VALIDATION, TEST = documents(slice(13)), documents(slice(13, 16)), documents(slice(16, 20))


def fitted(context=None, train=TRAIN, validation=VALIDATION, kind="linear", **settings):
    model = model_class(kind)
    model = model(model.settings_class.parse(settings, kind))
    model.fit(train, validation, context or FitContext("ko"))
    return model


def test_korean_words_that_were_never_seen_are_known_by_their_meaning():
    assert fitted().score(TEST) == 1
    assert fitted(kiwi_vectors=False).score(TEST) < 0.8
    assert fitted(FitContext("en")).morpheme_weights is None


def test_the_vectors_are_left_out_where_held_out_rows_do_not_gain():
    def coded(count, seed):
        rng, words = random.Random(seed), " ".join(WORDS.values()).split()
        labels = rng.choices("01", k=count)
        return toy.read([f"{' '.join(rng.sample(words, 4))} x{label}" for label in labels], labels)

    assert fitted(None, coded(60, 0), coded(20, 1)).morpheme_weights is None
    assert fitted(None, coded(60, 0), coded(20, 1), kiwi_vectors=True).morpheme_weights


def test_a_taught_model_has_the_vectors():
    taught = SoftTargets(TRAIN, ["0", "1"], np.eye(2)[[int(label) for label in TRAIN.labels]])
    assert fitted(FitContext("ko", soft_targets=taught)).score(TEST) == 1


def test_the_saved_model_needs_no_kiwi_and_explains_itself(tmp_path):
    model = fitted()
    save_model(tmp_path, "linear", model, TextProcessor("ko", CleanSettings()), TRAIN, VALIDATION)
    loaded = pipeline.load(tmp_path)
    np.testing.assert_allclose(loaded.model.predict(TEST), model.predict(TEST))
    explanation = loaded.model.explain(toy.read(["어제 파스타 그리고"]))
    assert (explanation.label, np.argmax(explanation.word_weights[0])) == ("1", 1)
    script = (
        "import sys, pipeline; print(pipeline.load(sys.argv[1]).predict(['파스타'])[0]['label'],"
        " *{'kiwipiepy', 'pipeline.embeddings.kiwi_vectors', 'scipy', 'jpype'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split() == ["1"]


@pytest.mark.parametrize("columns", [3, 300])
def test_folded_weights_give_the_margins_of_the_vectors(columns):
    vectors, texts = kiwi_vectors(), toy.documents(20).texts
    weights = np.random.default_rng(0).normal(size=(vectors.width, columns)).astype(np.float32)
    folded = MorphemeWeights.fold(vectors, weights)
    assert folded.table.shape[1] == min(columns, vectors.width)
    expected = vectors.subwords.pool(texts, vectors.table) @ weights
    assert np.abs(folded.margins(texts) - expected).mean() < 0.03 * np.abs(expected).mean()


def test_a_size_budget_counts_the_vectors():
    assert fitted(max_megabytes=0.5).morpheme_weights is None
    roomy = fitted(max_megabytes=2)
    assert roomy.morpheme_weights
    assert len(roomy.stored) < 1e6
    with pytest.raises(MunseoError, match="kiwi_vectors: false"):
        fitted(max_megabytes=0.2, kiwi_vectors=True)


@pytest.mark.parametrize("kind", ["linear", "mean-vectors"])
def test_a_class_is_known_by_its_name(kind):
    """The names occur only in unlabelled rows."""
    names = {"0": "alpha", "1": "omega", "2": "sigma"}
    train, validation = (
        replace(part, labels=[names[str(row % 3)] for row in range(len(part))])
        for part in (toy.documents(30), toy.documents(9, 1))
    )
    context = FitContext("en", unlabelled=lambda: toy.read(list(names.values())))
    model = fitted(context, train, validation, kind)
    assert model.score(toy.read(list(names.values()), list(names.values()))) == 1
    assert len(model.held_out.keys) == 39
    without = fitted(context, train, validation, kind, class_names=False)
    asked = toy.read(list(names.values()))
    assert np.trace(model.logits(asked)) > np.trace(without.logits(asked)) + 0.3
