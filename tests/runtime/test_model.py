"""A model's folder, as predicting uses it."""

import json
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.models import model_class
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.okt import OktTokenizer
from pipeline.text.tokenizers.whitespace import WhitespaceTokenizer
from pipeline.training.model import FitContext
from pipeline.training.saving import Provenance, save_model
from tests import toy
from tests.encoder import write_encoder

OKT = "okt", OktTokenizer()
TRAIN, VALIDATION = toy.documents(90), toy.documents(30, 1)


def saved(folder, kind, tokenizer=OKT, parts=(TRAIN, VALIDATION), reviewed=None, **settings):
    model = model_class(kind)
    model = model(model.settings_class.parse(settings, kind))
    model.fit(*parts, FitContext("ko"))
    folder.mkdir()
    text = TextProcessor("ko", CleanSettings(), *tokenizer)
    save_model(folder, kind, model, text, *parts, Provenance(reviewed=reviewed or {}))
    return folder


def modules_after_predicting(folder):
    script = "import json, sys, pipeline; m = pipeline.load(sys.argv[1]); m.predict(['환불 취소']); m.explain('환불');"
    done = subprocess.run(
        [sys.executable, "-c", script + "print(json.dumps(list(sys.modules)))", folder],
        capture_output=True,
        text=True,
        check=True,
    )
    return {name.partition(".")[0] for name in json.loads(done.stdout)}


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("runtime") / "linear", "linear")


def test_a_linear_model_predicts_with_numpy_alone(linear):
    heavy = {"torch", "sklearn", "scipy", "numba", "jpype", "pydantic", "pyarrow", "mlflow", "matplotlib"}
    assert modules_after_predicting(linear) & heavy == set()


def test_a_model_of_raw_text_never_starts_java(tmp_path):
    encoder = str(write_encoder(tmp_path / "encoder"))
    folder = saved(tmp_path / "model", "transformer", encoder=encoder, epochs=1, device="cpu")
    assert "jpype" not in modules_after_predicting(folder)


def test_threads_get_the_answers_that_one_gets(tmp_path):
    tokenizer = ("whitespace", WhitespaceTokenizer())
    model = pipeline.load(saved(tmp_path / "han", "han", tokenizer, hidden=8, width=8, epochs=1, dropout=0.9))
    assert not model.model.network.training
    texts = VALIDATION.texts[:4]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(model.predict, [texts] * 160))
    assert answers == [model.predict(texts)] * 160


def test_a_model_records_its_rows_and_predictions_that_are_held_out(linear):
    model = pipeline.load(linear)
    assert model.rows.trained.tolist() == [True] * 90 + [False] * 30
    assert model.rows.labels == TRAIN.labels + VALIDATION.labels
    assert model.trained_on([TRAIN.texts[0], "처음 보는 글"]).tolist() == [True, False]
    assert (model.held_out.method, model.held_out.truth) == ("out-of-fold", model.rows.labels)
    np.testing.assert_allclose(model.held_out.scores.sum(1), 1, atol=1e-5)


@pytest.mark.parametrize("name", ["weights.npz", "labels.json", "text/text.json"])
@pytest.mark.parametrize("damage", ["zeroed", "truncated", "missing"])
def test_a_damaged_file_is_named(linear, tmp_path, name, damage):
    path = shutil.copytree(linear, tmp_path / "copy") / name
    half = path.read_bytes()[: path.stat().st_size // 2]
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(half.ljust(path.stat().st_size, b"\0") if damage == "zeroed" else half)
    with pytest.raises(MunseoError, match=f"damaged .{name}.*dvc checkout"):
        pipeline.load(tmp_path / "copy")


def test_predicting_needs_no_training_record(linear, tmp_path):
    copy = shutil.copytree(linear, tmp_path / "copy", ignore=shutil.ignore_patterns("training"))
    assert pipeline.load(copy).predict(TRAIN.texts) == pipeline.load(linear).predict(TRAIN.texts)


def test_a_precision_adds_needs_review(linear):
    texts = [*toy.documents(20, 5).texts, ""]
    plain = pipeline.load(linear).predict(texts)
    assert {*plain[0]} == {"label", "confidence", "scores"}
    answers = pipeline.load(linear, precision=0.9).predict(texts)
    assert answers == pipeline.load(linear).predict(texts, precision=0.9)
    flags = [answer.pop("needs_review") for answer in answers]
    assert [bool(answer.pop("review_reason", None)) for answer in answers] == flags
    assert answers == plain
    assert flags[-1] is True
    assert flags.count(False) > 10


@pytest.mark.parametrize("precision", [0, 1, 1.0, 95, -0.5, float("nan"), "0.9"])
def test_a_precision_out_of_range_is_refused(linear, precision):
    with pytest.raises(MunseoError, match=r"above 0 and below 1.*0\.95"):
        pipeline.load(linear, precision=precision)


@pytest.mark.parametrize("kind", ["linear", "han", "sentence"])
def test_empty_nonsense_and_foreign_text_needs_review(tmp_path, kind):
    settings = {
        "han": lambda: {"hidden": 8, "width": 8, "epochs": 5, "learning_rate": 0.05},
        "sentence": lambda: {"encoder": str(write_encoder(tmp_path / "encoder"))},
    }.get(kind, dict)()
    folder = saved(tmp_path / "model", kind, ("whitespace", WhitespaceTokenizer()), **settings)
    model = pipeline.load(folder, precision=0.3)
    strange = ["", " \n", "?!...", "12345", "ㅁㄴㅇㄹ", "asdf qwer", "내년 월드컵 우승은 어느 나라일까요"]
    assert [answer["needs_review"] for answer in model.predict(strange)] == [True] * len(strange)
    assert {answer["review_reason"] for answer in model.predict(strange)} == {"unfamiliar"}
    assert sum(answer["needs_review"] for answer in model.predict(toy.documents(40, 5).texts)) < 10


def test_a_target_that_cannot_be_met_is_warned_of_once(linear, monkeypatch):
    warnings = []
    monkeypatch.setattr("pipeline.runtime.model.log.warning", warnings.append)
    model = pipeline.load(linear, precision=0.999)
    assert all(answer["review_reason"] == "no_threshold" for answer in model.predict(TRAIN.texts))
    assert len(warnings) == 1
    assert "99.9% precision can't be promised: the 120 held-out rows" in warnings[0]


def test_an_earlier_releases_model_has_confidence_but_takes_no_precision(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    model = pipeline.load(tmp_path / "models/linear")
    answer, empty = model.predict(["환불 취소", ""])
    assert (answer["confidence"], empty["confidence"]) == (max(answer["scores"].values()), 0)
    with pytest.raises(MunseoError, match=r"earlier release.*Train it again"):
        model.predict([], precision=0.9)
    with pytest.raises(MunseoError, match=r"titles model has no right answers.*name a classifier"):
        pipeline.load(tmp_path / "models/titles", precision=0.9)
