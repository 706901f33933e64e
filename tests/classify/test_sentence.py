"""Pretrained sentence encoders, their cache, and the kernel head."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from sklearn.kernel_ridge import KernelRidge

from pipeline.base.arrays import unit
from pipeline.base.errors import MunseoError
from pipeline.classify import kernel_ridge
from pipeline.classify.class_names import name_as_words
from pipeline.classify.kernel_ridge import Examples, fit_head
from pipeline.models import model_class
from pipeline.pretrained.sentence import SentenceEncoder
from pipeline.runtime.sentence import SentenceScorer, split_into_pieces
from pipeline.training.model import FitContext
from tests import toy
from tests.encoder import write_encoder

TRAIN, VALIDATION = toy.documents(90), toy.documents(30, 1)


@pytest.fixture
def encoder(tmp_path):
    return write_encoder(tmp_path / "encoder")


def fitted(encoder, context=None, kind="sentence", train=TRAIN, **settings):
    model = model_class(kind)
    model = model(model.settings_class.parse({"encoder": str(encoder), "device": "cpu", **settings}, kind))
    model.fit(train, VALIDATION, context or FitContext("ko"))
    return model


def test_the_head_is_scikit_learns_kernel_ridge(monkeypatch):
    rng = np.random.default_rng(0)
    vectors, new = rng.normal(size=(300, 4)).astype(np.float32), rng.normal(size=(20, 4)).astype(np.float32)
    membership, weights = (vectors[:, :3] > 0).astype(np.float32), rng.uniform(0.5, 2, 300)
    mean, centre = np.average(membership, 0, weights), vectors.mean(0)
    oracle = KernelRidge(alpha=0.3, kernel="rbf", gamma=1)  # ‖a − b‖² is 2 (1 − cos)
    wanted = oracle.fit(unit(vectors - centre), membership - mean, weights).predict(unit(new - centre)) + mean
    examples = Examples(vectors, membership, weights)
    np.testing.assert_allclose(fit_head(examples, 2, 0.3).logits(new), wanted, atol=0.01)
    monkeypatch.setattr(kernel_ridge, "_MAX_EXACT_ROWS", 100)
    monkeypatch.setattr(kernel_ridge, "_LANDMARKS", 150)
    np.testing.assert_allclose(fit_head(examples, 2, 0.3).logits(new), wanted, atol=0.08)


@given(st.text("가a ", max_size=200), st.integers(10, 40), st.integers(1, 5))
def test_pieces_are_few_and_lose_nothing_that_fits(text, letters, most):
    pieces = split_into_pieces(text, letters, most)
    assert 1 <= len(pieces) <= most
    assert max(map(len, pieces)) <= letters * 1.1 + 1
    if len(text) <= letters * most:
        assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_the_end_of_a_long_document_is_read(encoder):
    model, start = fitted(encoder), "오늘 " * 500
    first, second = model.embed(toy.read([start + "환불 " * 10, start + "택배 " * 10]))
    assert np.abs(first - second).max() > 0.01


def test_only_new_texts_are_encoded(encoder, tmp_path, monkeypatch):
    asked, encode = [], SentenceEncoder._encode
    monkeypatch.setattr(
        SentenceEncoder, "_encode", lambda self, texts: asked.extend(texts) or encode(self, texts)
    )
    context = FitContext("ko", cache=tmp_path / "cache")
    first = fitted(encoder, context)
    assert len(asked) == len(set(asked)) >= 120
    asked.clear()
    np.testing.assert_array_equal(fitted(encoder, context).held_out.scores, first.held_out.scores)
    fitted(encoder, context, train=toy.read([*TRAIN.texts, "택배 택배"], [*TRAIN.labels, TRAIN.labels[0]]))
    assert asked == ["택배 택배"]
    (encoder / "notes.txt").write_text("Any change to the folder makes it another encoder.")
    fitted(encoder, context)
    assert len(asked) > 120


def test_an_encoder_brings_its_own_pooling_and_prompt(encoder, tmp_path):
    from sentence_transformers import SentenceTransformer

    own = SentenceTransformer(str(encoder), prompts={"query": "문의 "}, device="cpu")
    own[1].pooling_mode = "cls"
    own.save(str(tmp_path / "own"), create_model_card=False)
    fitted(tmp_path / "own").save(tmp_path / "model")
    found = SentenceScorer.open(tmp_path / "model", {}).embed(toy.read(["환불 취소"]))
    np.testing.assert_allclose(found, own.encode(["문의 환불 취소"], normalize_embeddings=True), atol=2e-3)


def test_fine_tuning_learns_and_is_judged_on_validation_alone(encoder):
    rows = []
    model = fitted(encoder, FitContext("ko", report=rows.append), fine_tune_epochs=4, learning_rate=0.01)
    assert rows[3]["train_loss"] < rows[0]["train_loss"]
    assert (model.held_out.method, model.encoder.identity) == ("validation", None)
    assert model.score(toy.documents(60, 2)) > 0.9


def test_class_names_are_examples_where_they_are_words(encoder):
    names = ["card_arrival", "TopUpFailed", "생활문화", "3", "LABEL_0", "B"]
    assert list(map(name_as_words, names)) == ["card arrival", "top up failed", "생활문화", None, None, None]
    assert [len(fitted(encoder, class_names=used).head.landmarks) for used in (False, True)] == [90, 93]


@pytest.mark.parametrize("kind", ["sentence", "transformer"])
def test_an_encoder_that_would_learn_nothing_is_refused(encoder, kind):
    foreign = toy.read([f"words it lacks {i}" for i in range(90)], TRAIN.labels)
    with pytest.raises(MunseoError, match=r"100% of the text's words into \[UNK\].*for this language"):
        fitted(encoder, kind=kind, train=foreign)
    weights = load_file(encoder / "model.safetensors")
    kept = {name: array for name, array in weights.items() if "layer.1" not in name}
    save_file(kept, encoder / "model.safetensors", {"format": "pt"})
    with pytest.raises(MunseoError, match="lacks 16 of its weights"):
        fitted(encoder, kind=kind)


class Hub(BaseHTTPRequestHandler):
    """A model's name says how the hub answers for it."""

    def do_HEAD(self):
        status = int(self.path.split("/")[2])
        self.send_response(status)
        headers = {"X-Error-Code": "GatedRepo" if status == 401 else "RepoNotFound"}
        if status == 200:
            headers = {"X-Repo-Commit": "a" * 40, "ETag": '"1"'}
        for name, value in {**(headers if status < 500 else {}), "Content-Length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *arguments):
        pass


FIND = """
import json, pathlib, time
from pipeline.pretrained.hub import find_pretrained, is_in_reach
time.sleep = lambda seconds: None  # the hub's library backs off between its tries
def outcome(name):
    try:
        return find_pretrained(name, None, pathlib.Path()).commit
    except Exception as error:
        return "log in" if "hf auth login" in str(error) else type(error).__name__
names = [f"team/{status}" for status in (200, 401, 404, 503)]
assert list(map(is_in_reach, names)) == [True, False, False, False]
print(json.dumps(list(map(outcome, names))))
"""


def test_the_commit_is_found_and_a_hub_that_is_down_is_no_mistake(tmp_path):
    def outcomes(port):
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
        }
        return json.loads(subprocess.check_output([sys.executable, "-c", FIND], env={**os.environ, **hub}))

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert outcomes(server.server_port) == ["a" * 40, "log in", "MunseoError", "TransientError"]
        server.RequestHandlerClass = BaseRequestHandler  # which hangs up without an answer
        assert outcomes(server.server_port) == ["a" * 40, *["TransientError"] * 3]
        server.shutdown()
