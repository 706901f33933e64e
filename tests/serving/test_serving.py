import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import pipeline
from tests import toy
from tests.project import Project, wait_for

TEXTS = ["환불 해 주세요", "", "007", "NA", "<b>택배</b> 언제 도착", *[text for text, _ in toy.rows(11, 5)]]


def assert_same(answers, expected):
    assert [answer["label"] for answer in answers] == [answer["label"] for answer in expected]
    for answer, wanted in zip(answers, expected, strict=True):
        assert answer["scores"] == pytest.approx(wanted["scores"], abs=1e-5)


@pytest.fixture(scope="module")
def expected(reproduced):
    return pipeline.load(reproduced.root / "models/toy-han").predict(TEXTS)


@pytest.fixture(scope="module")
def server(reproduced):
    with reproduced.started(
        "munseo", "serve", "toy-han", "--port", "0", "--max-rows", "50", "--max-megabytes", "1"
    ) as (_, output):
        address = wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+", output()))[0]
        with httpx.Client(base_url=address, timeout=60) as client:
            yield client


def test_predict_and_pyfunc_agree_with_load_in_a_moved_workspace(project, expected, tmp_path):
    assert_same(project.predict("toy-han@champion", TEXTS), expected)
    [(source,)] = project.sql("SELECT source FROM model_versions WHERE name = 'toy-han'")
    assert source.startswith(project.root.as_uri())
    code = """import json, sys, mlflow, pandas
model = mlflow.pyfunc.load_model("models:/toy-han@champion")
assert model.metadata.signature.inputs.input_names() == ["text"]
print(json.dumps(model.predict(pandas.DataFrame({"text": json.loads(sys.argv[1])}))))"""
    elsewhere = Project(tmp_path, {"MLFLOW_TRACKING_URI": f"sqlite:///{project.root / 'mlflow.db'}"})
    assert_same(json.loads(elsewhere.python(code, json.dumps(TEXTS))), expected)


def test_predict_keeps_the_users_columns_and_every_row(reproduced, tmp_path):
    rows = [
        ("=1+1", "환불 취소 요청", "x"),
        ("007", "", "y"),
        ("아주 긴 메모가 여기에 적혀 있습니다", "택배", "z"),
    ]
    source = toy.write_csv(tmp_path / "new.csv", rows, ("메모", "문의내용", "label"), "cp949")
    reproduced.run("munseo", "predict", "toy-linear", source, "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.DictReader(file))
    assert list(written[0]) == ["메모", "문의내용", "label", "predicted_label", "score", "scores"]
    assert [row["label"] for row in written] == ["x", "y", "z"]
    assert [written[i]["predicted_label"] for i in (0, 2)] == ["교환·반품(단순변심)", "배송,지연"]
    assert not written[0]["메모"].startswith("=")


def test_every_form_of_request(server, expected):
    records = [{"text": text, "id": 1} for text in TEXTS]
    bodies = [
        {"dataframe_records": records},
        {"dataframe_split": {"columns": ["id", "text"], "data": [[1, text] for text in TEXTS]}},
        {"instances": records},
        {"inputs": {"text": TEXTS}},
        {"inputs": TEXTS},
    ]
    for body in bodies:
        assert_same(server.post("/invocations", json=body).json()["predictions"], expected)
    table = "text\n" + "".join(f'"{text}"\n' for text in TEXTS)
    reply = server.post("/invocations", content=table.encode(), headers={"Content-Type": "text/csv"})
    assert_same(reply.json()["predictions"], expected)

    with ThreadPoolExecutor(16) as pool:  # requests that are batched together still get their own answers
        replies = pool.map(lambda text: server.post("/invocations", json={"inputs": [text]}), TEXTS)
        assert_same([reply.json()["predictions"][0] for reply in replies], expected)

    bad = [
        b"",
        b"{",
        b"\xff",
        b"[]",
        b"{}",
        b'{"inputs": []}',
        b'{"inputs": [1]}',
        b'{"inputs": [null]}',
        b"[" * 100_000,
    ]
    bad += [
        b'{"instances": [{"body": "x"}]}',
        b'{"dataframe_split": {"data": ["ab"]}}',
        b'{"dataframe_split": 3}',
    ]
    huge = [json.dumps({"inputs": ["x"] * 51}).encode(), json.dumps({"inputs": ["x" * 3_000_000]}).encode()]
    for body in bad + huge:
        reply = server.post("/invocations", content=body, headers={"Content-Type": "application/json"})
        assert reply.status_code == (413 if body in huge else 400), body[:50]
        assert reply.json()["message"]
    assert (
        server.post("/invocations", content=b"text\na, b\n", headers={"Content-Type": "text/csv"}).status_code
        == 400
    )
    assert server.post("/invocations", content=b"x").status_code == 415
    surrogate = server.post(
        "/invocations", content=b'{"inputs": ["\\ud800"]}', headers={"Content-Type": "application/json"}
    )
    assert (surrogate.status_code, server.get("/ping").status_code) == (200, 200)
