"""From the server's log to the next model and the report, through the real commands."""

import csv

import pipeline
from tests import toy
from tests.serving.support import serving
from tests.webhook import listening

LATE, REFUND, _ = toy.CUES


def test_a_week_in_service(project):
    with project.params() as params:
        params["datasets"]["toy"]["traffic"] = "log"
        params["embeddings"].clear()
        params["models"] = {"toy-linear": {"dataset": "toy", "model": "linear", "features": "none"}}
    texts = [text for text, _ in toy.rows(60, 21)]
    unsure = ["회원 탈퇴는 어디서 하나요", "앱이 자꾸 꺼집니다"]
    project.repro("train@toy-linear")
    command = ["munseo", "serve", "toy-linear", "--precision", "0.8", "--log", "log"]
    with serving(project, *command) as client:
        answers = client.post("/invocations", json={"inputs": [*texts, *unsure]}).json()["predictions"]
        client.post("/feedback", json={"feedback": [{"id": answers[-1]["id"], "label": REFUND}]})
        client.process.terminate()
        assert client.process.wait(60) == 0
    assert "log/" not in project.run("git", "status", "--porcelain").stdout

    assert "prepare@toy" in project.repro("prepare@toy")
    project.run("munseo", "review", "toy", "--out", "sheet.csv", "--size", "30")
    with (project.root / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        sheet = list(csv.DictReader(file))
    to_label, to_audit = ([row for row in sheet if row["task"] == task] for task in ("label", "audit"))
    needs_review = {text: each["needs_review"] for text, each in zip(texts + unsure, answers, strict=True)}
    flags = [needs_review[row["text"]] for row in to_label]
    assert flags[0]
    assert flags == sorted(flags, reverse=True)
    assert [(needs_review[row["text"]], row["suggested"]) for row in to_audit] == [(False, "")] * 30

    filled = [(row["key"], "audit", row["text"], LATE) for row in to_audit]  # two in three answers were wrong
    toy.write_csv(project.root / "sheet.csv", filled, ("key", "task", "text", "correct_label"))
    project.run("munseo", "review", "toy", "--read", "sheet.csv")
    with listening() as (address, posts):
        project.env["MUNSEO_WEBHOOK"] = address
        project.repro()
    assert "The promise of 80.0% is broken by toy-linear" in posts[0]["text"]

    page = (project.root / "reports" / "index.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("In service", "운영 현황", "The promise of 80.0% is broken"))
    logged = dict(project.sql("select key, max(value) from metrics group by key"))
    assert (logged["requests"], logged["audits"], logged["promised_precision"]) == (62, 30, 0.8)
    model = pipeline.load(project.root / "models" / "toy-linear")
    assert model.trained_on(unsure).tolist() == [False, True]
    assert model.curve.audited
