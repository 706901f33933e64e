"""The request log and feedback, through the real server."""

import json
import os
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest

from pipeline.traffic.log import log_files, read_log
from tests import toy
from tests.project import Project, kill_family, wait_for
from tests.serving.support import figures, serving

KEY = "a-test-key"
LATE, REFUND, _ = toy.CUES


@pytest.fixture(scope="module")
def server(linear, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logged") / "요청 기록"
    options = ["--precision", "0.9", "--log", folder, "--max-rows", "600"]
    with serving(Project(linear, {"MUNSEO_API_KEY": KEY}), "munseo", "serve", linear, *options) as client:
        client.headers["X-API-Key"] = KEY
        client.folder = folder
        yield client


def ask(client, rows, **more):
    return client.post("/invocations", json={"instances": rows, **more}).json()


def logged(folder, ids):
    """The requests with these ids, once they are all on the disk."""

    def find():
        found = {request.id: request for request in read_log(log_files(folder)).requests}
        return [found[id_] for id_ in ids] if found.keys() >= set(ids) else None

    return wait_for(find, 30)


def test_answers_are_logged_masked_and_in_private(server):
    rows = [
        {"text": '택배 "배송"\n900101-1234567', "id": 7001},
        {"text": "qwer asdf"},
        {"text": "환불 취소", "id": "900101-2234567"},
    ]
    reply = ask(server, rows)
    answers = reply["predictions"]
    assert (answers[0]["id"], answers[2]["id"]) == (7001, "900101-2234567")

    first, second = logged(server.folder, ["7001", answers[1]["id"]])
    assert first.text == '택배 "배송"\n[RRN]'
    assert (first.label, first.version, first.precision) == (LATE, reply["model"]["version"], 0.9)
    assert first.confidence == pytest.approx(answers[0]["confidence"], abs=1e-6)
    assert second.needs_review
    assert second.low_confidence

    server.post("/feedback", json={"feedback": [{"id": "900101-2234567", "label": "900101-1234567"}]})
    log = read_log(log_files(server.folder))
    assert [request.text for request in log.requests if request.id == log.feedback[-1].id] == ["환불 취소"]
    for path in log_files(server.folder):
        assert "900101" not in path.read_text(encoding="utf-8")
        assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert os.name == "nt" or stat.S_IMODE(server.folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("number", ["900101-1234567", "９００１０１－１２３４５６７"])
def test_a_long_text_is_not_cut_within_what_a_mask_hides(server, number):
    text = "택배 " * 6663 + f"{number} 입니다"  # the limit of 20,000 falls within the number
    [request] = logged(server.folder, [ask(server, [text])["predictions"][0]["id"]])
    assert request.text.endswith("택배 택배")


def test_feedback_is_kept_despite_faulty_items(server):
    items = [
        {"id": 1.0, "label": REFUND, "labels": None},
        {"id": "nobody", "label": "새 유형"},
        {"label": LATE},
        {"id": 2},
    ]
    reply = server.post("/feedback", json={"feedback": items})
    assert reply.json()["accepted"] == 2
    assert ["item 2" in reply.json()["warnings"][0], "새 유형" in reply.json()["warnings"][1]] == [True, True]
    kept = {(each.id, each.label) for each in read_log(log_files(server.folder)).feedback}
    assert kept >= {("1", REFUND), ("nobody", "새 유형")}

    operation = server.get("/openapi.json").json()["paths"]["/feedback"]["post"]
    jsonschema.validate(reply.json(), operation["responses"]["200"]["content"]["application/json"]["schema"])
    for body, status in [([], 400), ({"feedback": []}, 400), ({"feedback": items * 200}, 413)]:
        assert server.post("/feedback", json=body).status_code == status
    assert server.post("/feedback", json={"feedback": items}, headers={"X-API-Key": "no"}).status_code == 401


def test_top_gives_the_best_scores_and_unknown_parameters_draw_a_warning(server):
    [full] = ask(server, ["택배 환불"])["predictions"]
    best = sorted(full["scores"].items(), key=lambda pair: -pair[1])[:2]
    table = {"content": "id,text\n007,택배 환불\n".encode(), "headers": {"Content-Type": "text/csv"}}
    by_url = server.post("/invocations?top=2", **table).json()
    for reply in (ask(server, ["택배 환불"], params={"top": 2}), ask(server, ["택배 환불"], top=2), by_url):
        assert list(reply["predictions"][0]["scores"].items()) == best
        assert "warnings" not in reply
    assert by_url["predictions"][0]["id"] == "007"
    assert "'top_k'" in ask(server, ["택배"], params={"top_k": 2})["warnings"][0]
    for top in (0, "many", 1.5, True):
        assert ask(server, ["택배"], top=top)["error_code"] == "BAD_REQUEST"


def test_an_id_that_json_cannot_hold_is_replaced(server):
    body = b'{"instances": [{"text": "a", "id": NaN}, {"text": "b", "id": [1]}]}'
    reply = server.post("/invocations", content=body, headers={"Content-Type": "application/json"})
    parsed = json.loads(reply.text, parse_constant=pytest.fail)
    assert "`id` of 2 of the rows" in parsed["warnings"][0]
    assert len({answer["id"] for answer in parsed["predictions"]}) == 2


def test_metrics_show_drift_while_it_lasts(server):
    own = [text for text, _ in toy.rows(500, 9)]
    other = toy.gibberish(200)
    for texts, expected in [(own, 0), (other, 1), (own, 0)]:
        ask(server, texts, top=1)
        found = figures(server)
        assert (found["munseo_drift", "topic"], found["munseo_drift", "confidence"]) == (expected, expected)


def test_several_workers_lose_nothing_older_than_a_second_to_a_kill(linear, tmp_path):
    with serving(Project(linear), "munseo", "serve", linear, "--workers", "2", "--log", tmp_path) as client:

        def send(number):
            url = client.base_url.join("/invocations")
            reply = httpx.post(url, json={"inputs": [f"택배 {number}"] * 20}, trust_env=False, timeout=60)
            return [answer["id"] for answer in reply.json()["predictions"]]

        with ThreadPoolExecutor(4) as pool:
            ids = [id_ for batch in pool.map(send, range(20)) for id_ in batch]
        time.sleep(1)
        kill_family(client.process)
    log = read_log(log_files(tmp_path))
    assert sorted(request.id for request in log.requests) == sorted(set(ids))
    assert (len(ids), log.damaged) == (400, [])


def test_a_full_disk_stops_the_log_and_never_the_answers(linear, small_disk):
    feedback = {"feedback": [{"id": "x", "label": LATE}] * 300}
    with serving(Project(linear), "munseo", "serve", linear, "--log", small_disk / "log") as client:
        (small_disk / "other").write_bytes(bytes(shutil.disk_usage(small_disk).free))
        assert len(ask(client, ["택배"] * 500)["predictions"]) == 500
        wait_for(lambda: figures(client)["munseo_log_lost_lines_total",] == 500)
        assert figures(client)["munseo_log_stopped",] == 1
        assert client.post("/feedback", json=feedback).status_code == 503
        assert client.output().count("has stopped (No space left on device)") == 1

        (small_disk / "other").unlink()
        logged(small_disk / "log", [ask(client, ["환불"])["predictions"][0]["id"]])
        wait_for(lambda: not figures(client)["munseo_log_stopped",])
    assert read_log(log_files(small_disk / "log")).damaged == []


def test_a_full_width_number_in_an_id_or_a_label_is_not_logged(server):
    number = "９００１０１－１２３４５６７"
    assert (
        server.post("/feedback", json={"feedback": [{"id": number, "label": number}]}).json()["accepted"] == 1
    )
    kept = read_log(log_files(server.folder)).feedback[-1]
    assert (kept.id.startswith("sha256:"), kept.label) == (True, "[RRN]")
