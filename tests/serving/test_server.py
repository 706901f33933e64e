"""The real server, over HTTP."""

import json
import random
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import jsonschema
import psutil
import pytest

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.serving.workers import api_key
from pipeline.text.tokenizers.okt import OktTokenizer
from tests.project import Project, wait_for
from tests.serving.support import COLUMNS, TEXTS, assert_same, figures, saved, serving

KEY = "a-test-key"
JSON = {"Content-Type": "application/json"}
CSV = {"Content-Type": "text/csv"}

# `munseo serve`, with a model that takes 50 ms for the text "slow" and fails on "poison" and "overflow".
TROUBLED = """
import time
from pipeline.cli import main
from pipeline.runtime.model import TrainedModel

def answer(self, documents, real=TrainedModel.answer):
    time.sleep(0.05 * documents.texts.count("slow"))
    if any("poison" in text for text in documents.texts):
        raise ValueError(documents.texts)
    if "overflow" in documents.texts:
        return [{"label": "a", "confidence": float("nan"), "scores": {}}] * len(documents)
    return real(self, documents)

TrainedModel.answer = answer
main()
"""


@pytest.fixture(scope="module")
def model(linear):
    return pipeline.load(linear, precision=0.9)


@pytest.fixture(scope="module")
def server(linear):
    limits = ["--max-rows", "50", "--max-megabytes", "1", "--max-characters", "500", "--body-seconds", "2"]
    project = Project(linear, {"MUNSEO_API_KEY": KEY})
    with serving(project, "munseo", "serve", linear, "--precision", "0.9", *limits) as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        yield client


def total(found, name, label=None):
    return sum(value for key, value in found.items() if key[0] == name and label in (None, *key))


def stalled(client, headers=""):
    """A connection that has sent half of a request."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)
    head = f"POST /invocations HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n{headers}\r\n{{"
    connection.sendall(head.encode())
    return connection


def test_every_form_of_request_matches_the_model_and_the_openapi_description(server, model):
    expected = model.predict(TEXTS)
    operation = server.get("/openapi.json").json()["paths"]["/invocations"]["post"]
    records = [{"text": text, "id": 1} for text in TEXTS]
    for body in [
        {"dataframe_records": records},
        {"dataframe_split": {"columns": ["id", "text"], "data": [[1, text] for text in TEXTS]}},
        {"instances": records},
        {"inputs": {"text": TEXTS}},
        {"inputs": TEXTS},
    ]:
        reply = server.post("/invocations", json=body)
        assert_same(reply.json()["predictions"], expected)
        jsonschema.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        jsonschema.validate(
            reply.json(), operation["responses"]["200"]["content"]["application/json"]["schema"]
        )
        assert reply.json()["model"] == {"name": "문의-linear", "version": reply.headers["X-Model-Version"]}
        assert "warnings" not in reply.json()
    table = "text\n" + "".join(f'"{text}"\n' for text in TEXTS)
    assert_same(
        server.post("/invocations", content=table.encode(), headers=CSV).json()["predictions"], expected
    )

    with ThreadPoolExecutor(16) as pool:  # requests that are batched together still get their own answers
        replies = pool.map(lambda text: server.post("/invocations", json={"inputs": [text]}), TEXTS)
        assert_same([reply.json()["predictions"][0] for reply in replies], expected)


def test_the_models_text_columns_are_joined_as_in_training(server, model):
    rows = [["환불 취소", "택배"], [None, "카드"]]
    expected = model.predict(["환불 취소\n택배", "카드"])
    for body in [
        {"dataframe_records": [dict(zip(COLUMNS, row, strict=True)) for row in rows]},
        {"dataframe_split": {"columns": COLUMNS[::-1], "data": [row[::-1] for row in rows]}},
        {"inputs": {"제목": ["환불 취소", None], "내용": ["택배", "카드"]}},
    ]:
        assert_same(server.post("/invocations", json=body).json()["predictions"], expected)
    table = "제목,내용\n환불 취소,택배\n,카드\n".encode()
    assert_same(server.post("/invocations", content=table, headers=CSV).json()["predictions"], expected)
    partly = server.post("/invocations", json={"instances": [{"내용": "카드"}]}).json()
    assert_same(partly["predictions"], expected[1:])
    assert "제목" in partly["warnings"][0]


def test_a_long_text_is_cut_and_the_response_says_so(server, model):
    text = "택배 " * 200 + "환불 취소 " * 5000
    reply = server.post("/invocations", json={"inputs": ["", text]}).json()
    assert_same(reply["predictions"], model.predict(["", text[:500]]))
    assert "row 1" in reply["warnings"][0]


def test_bad_requests_get_a_reason(server):
    bad = [b"", b"{", b"\xff", b"[]", b"{}", b"[" * 100_000]
    for rows in ([], [1], [None], [{"body": "x"}], [{"제목": 3}], {"제목": ["a"], "내용": []}, {}):
        bad.append(json.dumps({"inputs": rows}).encode())
    for split in (3, {"data": ["ab"]}, {"columns": 3, "data": [[1]]}, {"columns": [[]], "data": [["a"]]}):
        bad.append(json.dumps({"dataframe_split": split}).encode())
    huge = [json.dumps({"inputs": ["x"] * 51}).encode(), json.dumps({"inputs": ["x" * 3_000_000]}).encode()]
    for body in bad + huge:
        reply = server.post("/invocations", content=body, headers=JSON)
        assert reply.status_code == (413 if body in huge else 400), body[:50]
        assert reply.json()["message"]
        assert reply.headers["X-Model-Version"]
    for table in (b"", b"text\na, b\n", b'text\n"a'):
        assert server.post("/invocations", content=table, headers=CSV).status_code == 400
    assert server.post("/invocations", content=b"x").status_code == 415
    assert server.post("/invocations", content=b'{"inputs": ["\\ud800"]}', headers=JSON).status_code == 200
    with stalled(server, f"X-API-Key: {KEY}\r\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_a_connection_whose_headers_stall_is_closed(server):
    half = b"GET /ping HTTP/1.1\r\nHost: x\r\n"
    with ExitStack() as stack:
        silent, first, later = (
            stack.enter_context(socket.create_connection((server.base_url.host, server.base_url.port), 30))
            for _ in range(3)
        )
        first.sendall(half)
        later.sendall(half + b"\r\n")
        answer = b""
        while not answer.endswith(b"\r\n\r\n\n"):
            answer += later.recv(1000)
        later.sendall(half)
        assert [connection.recv(100) for connection in (silent, first, later)] == [b""] * 3


def test_all_but_ping_needs_the_key(server):
    with httpx.Client(base_url=server.base_url, trust_env=False) as anyone:
        assert [anyone.get(path).status_code for path in ("/ping", "/health")] == [200, 200]
        for headers in ({}, {"Authorization": "Bearer"}, {"X-API-Key": KEY[:-1]}, {"X-API-Key": b"\xff"}):
            assert anyone.post("/invocations", json={"inputs": ["a"]}, headers=headers).status_code == 401
            assert {anyone.get(p, headers=headers).status_code for p in ("/metrics", "/openapi.json")} == {
                401
            }
        assert anyone.post("/invocations", json={"inputs": ["a"]}, headers={"X-API-Key": KEY}).is_success


def test_an_address_beyond_loopback_without_a_key_is_warned_of(monkeypatch):
    warned = []
    monkeypatch.setattr(
        "pipeline.serving.workers.log.warning", lambda _, address, *rest: warned.append(address)
    )
    monkeypatch.delenv("MUNSEO_API_KEY", raising=False)
    assert [api_key(address) for address in ("127.0.0.1", "::1", "0.0.0.0", "::")] == [None] * 4
    monkeypatch.setenv("MUNSEO_API_KEY", KEY)
    assert (api_key("0.0.0.0"), warned) == (KEY, ["0.0.0.0", "::"])
    monkeypatch.setenv("MUNSEO_API_KEY", "")
    with pytest.raises(MunseoError, match="is empty"):
        api_key("127.0.0.1")


def test_metrics_count_requests_classes_and_reviews(server, model):
    before = figures(server)
    server.post("/invocations", json={"inputs": TEXTS})
    server.post("/invocations", json={})
    grown = {key: value - before.get(key, 0) for key, value in figures(server).items()}
    expected = model.predict(TEXTS)
    assert [total(grown, "munseo_requests_total", status) for status in ("200", "400")] == [1, 1]
    assert total(grown, "munseo_request_seconds_count") == 2
    assert total(grown, "munseo_texts_total") == len(TEXTS)
    assert total(grown, "munseo_needs_review_total") == sum(answer["needs_review"] for answer in expected) > 0
    for label in model.model.labels:
        assert total(grown, "munseo_predictions_total", label) == sum(a["label"] == label for a in expected)


def test_a_full_queue_a_failing_model_and_sigterm(linear):
    command = [sys.executable, "-c", TROUBLED, "serve", linear, "--max-queue", "1000", "--grace-seconds", "3"]
    with serving(Project(linear), *command) as client, ThreadPoolExecutor(2) as pool:

        def post(*texts):
            return client.post("/invocations", json={"inputs": texts})

        def queued(count):
            return wait_for(lambda: figures(client)["munseo_queued_texts",] == count)

        assert post("my secret poison").status_code == 500
        assert "ValueError" in client.output()
        assert post("overflow").status_code == 500  # NaN is no JSON
        assert client.post("/feedback", json={}).status_code == 404

        with pytest.raises(httpx.ReadTimeout):  # a client that leaves takes its work along
            client.post("/invocations", json={"inputs": ["slow"] * 10_000}, timeout=0.5)
        queued(0)

        endless = pool.submit(post, *["slow"] * 600)
        queued(600)
        full = post(*["a"] * 300)
        assert (full.status_code, full.headers["Retry-After"]) == (503, "1")
        assert post("a").status_code == 200

        with stalled(client):
            short = pool.submit(post, *["slow"] * 6)
            wait_for(lambda: short.done() or figures(client)["munseo_queued_texts",] == 606)
            client.process.send_signal(signal.SIGTERM)
            assert (short.result().status_code, endless.result().status_code) == (200, 503)
            assert client.process.wait(20) == 0
        assert "secret" not in client.output()


def test_a_long_text_in_java_holds_up_neither_a_short_one_nor_the_exit(tmp_path):
    folder = saved(tmp_path / "model", tokenizer=("okt", OktTokenizer()), morphemes=True)
    chance = random.Random(0)
    unseen = " ".join(
        "".join(chance.choices("가나다라마바사아자차카타파하을를이은", k=5)) for _ in range(1500)
    )
    with (
        serving(Project(folder), "munseo", "serve", folder, "--grace-seconds", "60") as client,
        ThreadPoolExecutor(1) as pool,
    ):
        long = pool.submit(client.post, "/invocations", json={"inputs": [unseen]})
        wait_for(lambda: long.done() or figures(client)["munseo_queued_texts",])
        assert client.post("/invocations", json={"inputs": ["환불"]}).is_success
        assert not long.done()
        client.process.terminate()
        assert (long.result().status_code, client.process.wait(30)) == (200, 0)


def test_workers_share_their_metrics_are_replaced_and_end_with_their_parent(linear):
    with serving(Project(linear), "munseo", "serve", linear, "--workers", "2") as client:
        client.headers["Connection"] = "close"

        def workers():
            children = psutil.Process(client.process.pid).children()
            return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

        for _ in range(20):
            assert client.post("/invocations", json={"inputs": ["a"]}).is_success
        workers()[0].kill()
        wait_for(lambda: "Starting another" in client.output() and len(workers()) == 2)
        wait_for(lambda: total(figures(client), "munseo_model_workers") == 2)
        assert total(figures(client), "munseo_texts_total") == 20
        alive = workers()
        client.process.kill()
        wait_for(lambda: all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in alive), 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--workers", "2", "--precision", "95"], "give 0.95"), (["--port", "70000"], "at most 65535")],
)
def test_a_mistake_ends_the_server_with_one_message(linear, options, message):
    said = Project(linear).run("munseo", "serve", linear, "--port", "0", *options, ok=False).stderr
    assert said.count(message) == 1
    assert "Traceback" not in said
