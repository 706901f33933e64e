"""The pipeline under the real DVC and MLflow."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq

import pipeline
from tests import toy
from tests.project import Project

RUN = """SELECT run_uuid FROM runs JOIN tags USING (run_uuid) WHERE key = 'entry' AND value = ?
    ORDER BY start_time DESC LIMIT 1"""


def logged(project, table, name):
    return dict(project.sql(f"SELECT key, value FROM {table} WHERE run_uuid = ({RUN})", name))


def test_results(reproduced):
    summary = {entry["name"]: entry for entry in reproduced.json("reports/summary.json")}
    assert set(summary) == {"toy-linear", "toy-han", "toy-word2vec"}
    for name in ("toy-linear", "toy-han"):
        low, high = summary[name]["interval"]
        assert 0.8 < low <= summary[name]["metrics"]["accuracy"] <= high
    assert summary["toy-han"]["versus_linear"]["baseline"] == "toy-linear"
    documents = pq.read_table(reproduced.root / "data/prepared/toy/documents.parquet")
    assert documents.column_names[:6] == ["id", "text", "label", "title", "split", "key"]
    assert reproduced.run("git", "status", "--porcelain").stdout == ""


def test_users_text_stays_text_in_pages(reproduced):
    for page in ("reports/index.html", "reports/models/toy-han/details/heat_maps.html"):
        html = (reproduced.root / page).read_text(encoding="utf-8")
        assert "&lt;script&gt;결제" in html
        assert "<script" not in html
        assert 'src="http' not in html


def test_mlflow_has_a_run_per_entry(reproduced):
    assert sorted(reproduced.sql("SELECT name, status FROM runs")) == [
        (name, "FINISHED") for name in ("toy-han v1", "toy-linear v1", "toy-word2vec")
    ]
    metrics, params, tags = (
        logged(reproduced, table, "toy-han") for table in ("latest_metrics", "params", "tags")
    )
    assert metrics["accuracy"] == reproduced.json("reports/models/toy-han/metrics.json")["accuracy"]
    assert len([key for key in metrics if key.startswith("class/") and key.endswith("/f1")]) == len(toy.CUES)
    assert (params["hidden"], len(params["data_hash"])) == ("8", 16)
    assert tags["mlflow.source.git.commit"] == reproduced.run("git", "rev-parse", "HEAD~").stdout.strip()
    assert reproduced.sql(
        f"SELECT step FROM metrics WHERE key = 'train_loss' AND run_uuid = ({RUN}) ORDER BY step", "toy-han"
    ) == [(1,), (2,), (3,)]
    assert len(list(reproduced.root.glob("mlartifacts/*/*/artifacts/confusion.png"))) == 2


def test_only_what_changed_runs_again(project, tmp_path):
    assert project.repro() == {"check"}

    with project.params() as params:
        params["models"]["toy-linear"].update(c=1.0, seeds=2, folds=2)
    assert project.repro() == {
        "check",
        "train@toy-linear",
        "evaluate@toy-linear",
        "promote@toy-linear",
        "report",
    }
    metrics = project.json("reports/models/toy-linear/metrics.json")
    assert min(metrics["seeds_mean"], metrics["folds_mean"]) > 0.9

    with project.params() as params:
        params["models"]["toy-linear"].update(promotion_documents=20, word_ngrams=2)  # 2 is the default
    assert project.repro() - {"report"} == {"check", "promote@toy-linear"}

    # The same code installed somewhere else, with comments and docstrings edited and a model added.
    code = Path(shutil.copytree(Path(pipeline.__file__).parent, tmp_path / "site" / "pipeline"))
    project.env["PYTHONPATH"] = str(code.parent)
    for path in code.rglob("*.py"):
        edited = path.read_text(encoding="utf-8").replace('"""', '"""Edited. ', 1) + "# edited\n"
        path.write_text(edited.replace("MODELS = {", 'MODELS = {"new": Kind("a.b:C"),'), encoding="utf-8")
    assert project.repro() == {"check"}
    with (code / "classify" / "han.py").open("a", encoding="utf-8") as file:
        file.write("EDITED = 1\n")
    assert project.repro("train@toy-han", "train@toy-linear") == {"check", "train@toy-han"}


def test_an_ensemble_waits_for_its_own_members_only(project):
    with project.params() as params:
        # No row has a title.
        params["models"]["broken"] = {"model": "titles", "dataset": "toy", "features": "none"}
        params["ensembles"] = {"both": {"members": ["toy-linear", "toy-han"]}}
    assert project.repro("combine@both") == {"check", "gather@both", "combine@both"}
    assert project.json("reports/models/both/metrics.json")["accuracy"] > 0.9


def test_a_grown_file_is_picked_up_and_only_its_new_rows_are_tokenized(project):
    before = logged(project, "params", "toy-linear")["data_hash"]
    toy.write_csv(
        project.root / "문의.csv", [*toy.rows(500), ("새로 온 택배 문의", "배송,지연")], encoding="cp949"
    )
    assert "Tokenized 1 texts" in project.run("dvc", "repro", "train@toy-linear").stderr
    assert logged(project, "params", "toy-linear")["data_hash"] != before


def test_experiments_metrics_and_plots(project):
    changes = ["-S", "+models.toy-linear.c=0.00001", "-S", "+models.toy-linear.naive_bayes=false"]
    project.run("dvc", "exp", "run", "--temp", "--name", "trial", *changes, "promote@toy-linear")
    difference = json.loads(project.run("dvc", "metrics", "diff", "--json", "HEAD", "trial").stdout)
    assert [Path(path).parent.name for path in difference] == ["toy-linear"]
    assert logged(project, "tags", "toy-linear")["dvc_experiment"] == "trial"
    assert logged(project, "tags", "toy-linear")["mlflow.runName"] == "toy-linear trial"
    assert project.sql("SELECT count(*) FROM model_versions WHERE name = 'toy-linear'") == [(1,)]
    project.run("dvc", "plots", "show")
    page = (project.root / "dvc_plots" / "index.html").read_text(encoding="utf-8")
    assert "validation_score" in page
    assert "confusion.png" in page


def test_round_trip_through_a_remote(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    project.run("git", "commit", "-am", "Add a remote")
    project.run("dvc", "push")
    project.run("git", "clone", project.root, tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.predict("toy-linear", ["환불 취소"])[0]["label"] == "교환·반품(단순변심)"
    assert clone.repro("promote@toy-linear") == {"check", "promote@toy-linear"}
    assert clone.sql("SELECT name FROM registered_model_aliases") == [("toy-linear",)]
    assert logged(clone, "params", "toy-linear") == logged(project, "params", "toy-linear")
