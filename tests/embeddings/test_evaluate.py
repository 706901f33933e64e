import re

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from matplotlib.image import imread

from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json
from pipeline.base.locate import Locator
from pipeline.embeddings.evaluate import evaluate
from pipeline.embeddings.questions import read_pairs
from pipeline.embeddings.skipgram import SkipGram
from pipeline.embeddings.vectors import Vectors
from pipeline.report.vector_space import draw_vector_space, words_to_draw
from tests.embeddings.corpora import TOPICS, build

SQUARE = Vectors(["왕", "여왕", "남자", "여자"], np.array([[2, 0], [0, 3], [1, 0], [1, 1]], np.float32))


@pytest.fixture
def score(tmp_path):
    def run(vectors, language="ko", encoding="utf-8", options=None, **files):
        for key, content in files.items():
            (tmp_path / key).write_text(content, encoding=encoding)
        settings = SkipGram(**{key: key for key in files} | (options or {}))
        return evaluate(vectors, settings, language, Locator(tmp_path, tmp_path), tmp_path)

    return run


def test_english_is_scored_on_gensims_sets_as_gensim_scores_it(score, tmp_path):
    path = datapath("wordsim353.tsv")
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        words = sorted(set(re.findall("[a-z]+", file.read().lower())))
    table = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    theirs = KeyedVectors(8)
    theirs.add_vectors(words, table)
    metrics = score(Vectors(words, table), "en")
    assert metrics["similarity"] == pytest.approx(theirs.evaluate_word_pairs(path)[1].statistic, abs=1e-5)
    assert metrics["similarity_coverage"] == 1
    assert len(read_json(tmp_path / "evaluation.json")["analogy"]) == 14
    assert all(re.fullmatch(r"\w+", name) and np.isfinite(value) for name, value in metrics.items())


def test_korean_has_no_scores_without_files(score):
    assert score(SQUARE) == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949", "utf-16"])
def test_an_unknown_word_counts_with_cosine_zero(score, encoding):
    rows = "word 1,word 2,score\n왕,남자,9\n왕,여자,2\n왕,없는말,5\n"
    expected = {"similarity": 0.5, "similarity_coverage": 2 / 3}
    assert score(SQUARE, encoding=encoding, similarity=rows) == pytest.approx(expected)


def test_there_is_no_similarity_when_no_word_is_known(score, caplog):
    assert score(SQUARE, similarity="a b 1\nc d 2") == {"similarity_coverage": 0}
    assert "no similarity score" in caplog.text


def test_analogy_distance_is_from_b_minus_a_plus_c(score):
    questions = ": 성별 (남/여)\n왕 여왕 남자 여자\n: x-y\n왕 여왕 남자 없는말\n: x y\n왕 여왕 남자 여왕\n"
    expected = {
        "analogy_성별_남_여": 1 - 0.5**0.5,
        "analogy_x_y": 1,
        "analogy_x_y_": 0,
        "analogy_coverage": 2 / 3,
    }
    metrics = score(SQUARE, analogy=questions)
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_chance_is_the_distance_to_every_answer_of_the_group(score):
    metrics = score(SQUARE, analogy="왕 여왕 남자 여왕\n여왕 왕 여왕 남자")
    assert metrics == pytest.approx({"analogy_all": 0, "analogy_chance": 0.5, "analogy_coverage": 1})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"similarity": "a,b,1\na,b,high"}, "line 2"),
        ({"similarity": "# nothing"}, "no two pairs"),
        ({"analogy": ": group\na b c"}, "line 2"),
        ({"analogy": ": group"}, "no analogies"),
        ({"probe": "documents,label\na,1"}, "Did you mean 'documents'"),
        ({"probe": "document\tlabel\na\t1\t2"}, "row 2"),
        ({"probe": "document,label\na,1"}, "at least 12 texts"),
    ],
)
def test_bad_files_are_refused(score, files, message):
    with pytest.raises(MunseoError, match=message):
        score(SQUARE, **files)


def test_a_corrupt_byte_is_located(tmp_path):
    (tmp_path / "pairs").write_bytes("왕,남자,9\n왕,".encode() + b"\xff,1")
    with pytest.raises(MunseoError, match="line 2, has a byte that is not valid"):
        read_pairs(tmp_path / "pairs")


def test_the_probe_scores_the_vectors_and_not_the_words(score):
    random = np.random.default_rng(0)
    rows = [f'{i}\t"{" ".join(random.choice(TOPICS[i % 3], 2 + i % 5))}\t{i % 3}' for i in range(300)]
    file = "\n".join(["id\tdocument\tlabel", *rows])
    options = {"probe": {"source": "probe", "hidden": 16, "batch_size": 16, "learning_rate": 0.02}}
    trained = build("jamo")
    assert score(trained, options=options, probe=file)["probe_accuracy"] > 0.95
    alike = Vectors(trained.words, np.ones((len(trained.words), 24), np.float32))
    assert score(alike, options=options, probe=file)["probe_accuracy"] < 0.6


@pytest.mark.parametrize(("count", "width"), [(1, 3), (3, 1), (18, 24)])
def test_the_picture_is_drawn_for_any_vocabulary(tmp_path, count, width):
    words = words_to_draw(["$^$", *(word for topic in TOPICS for word in topic)][:count])
    vectors = np.random.default_rng(0).normal(size=(len(words), width))
    draw_vector_space(tmp_path / "space.png", "지도", words, vectors)
    below_the_title = imread(tmp_path / "space.png")[40:, :, :3]
    assert below_the_title.min() < 0.5
