import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from pipeline.base.arrays import unit
from pipeline.base.errors import MunseoError
from pipeline.embeddings import vectors as stored
from pipeline.embeddings.methods import METHODS, method_class
from pipeline.embeddings.neighbours import nearest
from pipeline.embeddings.vectors import FILE, Vectors
from pipeline.text.documents import Tokens
from tests.embeddings.corpora import TOPICS, build, topic_tokens

TRAINED = [name for name in METHODS if name not in ("file", "kiwi")]
SUBWORD = ["ch", "jm", "ch4+jm", "ch6+jm"]


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("method", TRAINED)
def test_every_method_learns_topics_and_reloads(method, tmp_path):
    rows = []
    vectors = build(method, rows=rows)
    for topic in TOPICS:
        assert {word for word, _ in nearest(vectors, topic[0], 5)} == set(topic[1:])
    assert len(rows) == 4
    assert 0 < rows[-1]["train_loss"] < rows[0]["train_loss"] < 6 * np.log(2)

    vectors.save(tmp_path)
    loaded, asked = Vectors.load(tmp_path), [*vectors.words, "처음보는말", ""]
    assert (loaded.words, loaded.width) == (vectors.words, 24)
    np.testing.assert_equal(loaded.lookup(asked), vectors.lookup(asked))
    np.testing.assert_equal(load_file(tmp_path / FILE)["table"], loaded.table)
    assert loaded.lookup([])[0].shape == (0, 24)


@pytest.mark.parametrize("given", [{"threads": 3}, {"share_negatives": False}, {"subsample": 0.01}])
def test_other_schedules_learn_too(given):
    vectors = build("jamo", topic_tokens(3000), **given)
    assert {word for word, _ in nearest(vectors, "야구", 5)} == set(TOPICS[1][1:])


@pytest.mark.parametrize("method", SUBWORD)
def test_unseen_words_get_finite_distinct_vectors(method):
    vectors = build(method)
    words = ["흉계", "괄시", "뷁", "닭", "배송됬어요", "배송됐어요", "ㅋㅋ", "x", "😀", "\ud800", "가" * 3000]
    rows, found = vectors.lookup(words)
    assert found.all() and np.isfinite(rows).all() and rows.any(axis=1).all()
    assert len(np.unique(rows, axis=0)) == len(words)
    np.testing.assert_allclose(vectors.lookup(["괄시"])[0][0], rows[1], atol=1e-7)
    assert nearest(vectors, "배송됬어요", 1)[0][0] in TOPICS[0]


def test_words_fall_back_to_lower_case_and_then_to_zero():
    vectors = Vectors(["apple", "US", "us"], np.array([[1], [2], [3]], np.float32))
    rows, found = vectors.lookup(["Apple", "US", "Us", "pear"])
    assert rows.ravel().tolist() == [1, 2, 3, 0]
    assert found.tolist() == [True, True, True, False]
    with pytest.raises(MunseoError, match="Did you mean 'apple'"):
        nearest(vectors, "appel", 3)


def test_lower_case_subword_vectors_ignore_the_case_of_unseen_words():
    vectors = build("jamo", Tokens.from_lists([[["walking", "talking", "runs"]]] * 20))
    rows, _ = vectors.lookup(["WALKED", "walked", "Walking", "walking"])
    np.testing.assert_equal(rows[::2], rows[1::2])


def test_one_thread_and_one_seed_repeat_exactly_in_other_processes(tmp_path):
    for method in ("jamo", "word2vec"):
        build(method, subsample=0.01).save(tmp_path / "1" / method)
    python(
        "import os, pathlib; from tests.embeddings.corpora import build\n"
        "for m in ('jamo', 'word2vec'): build(m, subsample=0.01).save(pathlib.Path(os.environ['TO'], m))",
        PYTHONHASHSEED="2",
        TO=str(tmp_path / "2"),
    )
    for method in ("jamo", "word2vec"):
        assert (tmp_path / "1" / method / FILE).read_bytes() == (tmp_path / "2" / method / FILE).read_bytes()
    assert not np.array_equal(build("jamo", seed=1).table, build("jamo").table)


def test_checking_settings_and_looking_up_need_no_trainer(tmp_path):
    build("jamo").save(tmp_path)
    code = """
import os, pathlib, sys
from pipeline.embeddings.methods import METHODS, method_class
from pipeline.embeddings.vectors import Vectors
[method_class(name) for name in METHODS]
assert 'pipeline.text.jamo' not in sys.modules
Vectors.load(pathlib.Path(os.environ['FROM'])).lookup(['word'])
print(sorted({'numba', 'gensim', 'torch'} & set(sys.modules)))
"""
    assert python(code, FROM=str(tmp_path)) == "[]"


def test_the_tables_stay_under_the_memory_cap(caplog):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("가나다라마바사아자차"), 4)) for _ in range(2000)]
    vectors = build("jamo", Tokens.from_lists([[words]]), width=256, max_memory_mb=1, epochs=1)
    assert (len(vectors.table) + len(vectors.words)) * 256 * 4 == 2**20
    assert "max_memory_mb: 1" in caplog.text
    assert unit(vectors.lookup(words)[0]).any(axis=1).all()


@pytest.mark.parametrize("method", ["jamo", "word2vec"])
def test_corpora_at_the_edge(method):
    for documents in ([], [[]], [[["하나"]]]):
        with pytest.raises(MunseoError, match="Fewer than two words"):
            build(method, Tokens.from_lists(documents))
    no_contexts = build(method, Tokens.from_lists([[["하나"], ["둘"]]]), subsample=1e-4)
    assert np.isfinite(no_contexts.lookup(["하나"])[0]).all()


def test_divergence_is_an_error():
    with pytest.raises(MunseoError, match="Lower `learning_rate`"):
        build("jamo", learning_rate=1, negatives=100, window=20, epochs=20)


def test_defaults_are_the_papers_and_adapt_to_small_corpora():
    jamo = method_class("jamo")()
    assert (jamo.width, jamo.syllable_ngrams, jamo.jamo_ngrams) == (300, (1, 4), (3, 5))
    assert (jamo.epochs_for(14_000_000), jamo.min_count_for(14_000_000)) == (5, 5)
    assert jamo.epochs_for(10_000) > 5 and jamo.min_count_for(10_000) == 1


def test_pretrained_vectors_take_fewer_passes_over_a_small_corpus_unless_asked():
    word2vec = method_class("word2vec")
    assert word2vec().epochs_for(10_000) == 100
    assert word2vec(pretrained="kiwi").epochs_for(10_000) == 20
    assert word2vec(pretrained="kiwi").epochs_for(14_000_000) == 5
    assert word2vec(pretrained="kiwi", epochs=50).epochs_for(10_000) == 50


def test_mistakes_in_settings_are_named():
    with pytest.raises(MunseoError, match="Did you mean 'jamo'"):
        method_class("jamoo")
    with pytest.raises(MunseoError, match=r"x.jamo_ngrams: \[5, 3\]"):
        method_class("jamo").parse({"jamo_ngrams": [5, 3]}, "x")


def test_side_files_include_the_evaluation_files():
    settings = method_class("file")(source="v.txt", similarity="s.csv", analogy="a.txt", probe="p.tsv")
    assert settings.side_files() == ["v.txt", "s.csv", "a.txt", "p.tsv"]


def test_missing_damaged_and_newer_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(MunseoError, match="holds no word vectors"):
        Vectors.load(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(stored, "FORMAT", stored.FORMAT + 1)
        Vectors(["a"], np.ones((1, 3), np.float32)).save(tmp_path)
    with pytest.raises(MunseoError, match="Upgrade"):
        Vectors.load(tmp_path)
    (tmp_path / FILE).write_bytes((tmp_path / FILE).read_bytes()[:-3])
    with pytest.raises(MunseoError, match="damaged"):
        Vectors.load(tmp_path)
