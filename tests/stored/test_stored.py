"""What earlier releases stored opens whole, and what a later one stored is refused."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.base.locate import Locator
from pipeline.classify.linear.settings import LinearSettings
from pipeline.crawl.run import crawl
from pipeline.crawl.settings import CrawlSettings
from pipeline.embeddings.vectors import Vectors
from pipeline.graph.graph import Graph
from pipeline.models import KINDS
from pipeline.report.champion import ChampionResult
from pipeline.text.identity import text_hashes
from pipeline.text.parquet import read_documents
from pipeline.tracking.store import opened
from pipeline.tracking.view import prepare_views
from pipeline.traffic import in_service
from pipeline.tuning.space import Space
from pipeline.tuning.study import Study
from pipeline.workspace.layout import Workspace
from tests import toy
from tests.project import Project
from tests.stored.make import TEXTS, TRAIN, WORDS


@pytest.fixture
def stored(tmp_path):
    """A folder for each archive."""
    for path in Path(__file__).parent.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path / path.name.partition(".")[0], filter="data")
    return tmp_path


def assert_same(now, then, what):
    """A later release may add fields, and another processor rounds numbers differently."""
    for key, value in then.items():
        assert now[key] == pytest.approx(value, abs=1e-4), (what, key)


def test_a_model_of_every_kind_gives_the_answers_that_it_gave(stored):
    kinds = set()
    for answers in stored.glob("*/models/*.json"):
        model = pipeline.load(answers.with_suffix(""))
        kinds.add(model.kind)
        for now, then in zip(model.predict(TEXTS), read_json(answers), strict=True):
            assert_same(now, then, answers)
    assert kinds == set(KINDS)


def test_vectors_graph_and_documents(stored):
    for name in ("word2vec", "jamo"):
        folder = stored / "format-1" / "vectors" / name
        found = Vectors.load(folder).lookup(WORDS)[0]
        np.testing.assert_allclose(found, read_json(folder.with_suffix(".json")), atol=1e-3)
    assert len(Graph.load(stored / "format-1" / "graph").keys) == len(TRAIN)
    assert list(read_documents(stored / "format-1" / "documents.parquet", ["train"]).tokens) == list(
        TRAIN.tokens
    )


@pytest.mark.parametrize("archive", ["format-1", "format-3"])
def test_a_crawl_store_gives_its_articles(stored, archive):
    root, settings = stored / archive, CrawlSettings.parse({"source": "pages", "frozen": True}, "crawl")
    for exported in (root / "crawl").glob("*.parquet"):
        exported.unlink()
    assert crawl(settings, Locator(root, root), root / "crawl", stored / "now.parquet")["total"] == 4
    assert pq.read_table(stored / "now.parquet") == pq.read_table(root / "articles.parquet")


def test_a_releases_runs_gain_their_version_model_and_data_set(stored, tmp_path):
    project = Project(stored / "format-1" / "workspace").copy(tmp_path / "copy")
    for _ in range(2):
        assert list(prepare_views(Workspace.find(project.root))) == ["toy"]
    with opened(Workspace.find(project.root)) as client:
        run = client.get_run(client.get_model_version("toy-linear", "1").run_id)
    assert (run.info.run_name, run.data.tags["alias"]) == ("toy-linear v1", "champion")
    assert json.loads(run.data.tags["mlflow.log-model.history"])[0]["artifact_path"] == "model"
    assert [each.dataset.digest for each in run.inputs.dataset_inputs] == [run.data.params["data_hash"][:8]]


def test_a_workspace_goes_on_as_it_is_and_gains_ensembles_by_an_upgrade(stored):
    project = Project(stored / "format-1" / "workspace")
    project.run("git", "init")
    assert project.predict("toy-linear@champion", ["환불 취소"])[0]["label"] == "교환·반품(단순변심)"

    table = toy.rows(400)
    toy.write_csv(project.root / "toy.csv", [(table[0][0], table[1][1]), *table[1:]])  # one label changes
    assert "train@toy-linear" in project.repro("train@toy-linear")
    assert len(project.sql("SELECT DISTINCT value FROM params WHERE key = 'data_hash'")) == 2

    with project.params() as params:
        params["models"]["words"] = {**params["models"]["toy-linear"], "letter_ngrams": 0, "promote": False}
        params["ensembles"] = {"both": {"members": ["toy-linear", "words"], "folds": 2}}
    with (project.root / "dvc.yaml").open("a", encoding="utf-8") as file:
        file.write("  mine:  # my own stage\n    cmd: git --version\n")
    assert "Run `munseo upgrade`" in project.run("dvc", "repro", ok=False).stderr
    project.run("munseo", "upgrade")
    assert {"mine", "combine@both", "promote-ensemble@both"} <= project.repro()
    assert "# my own stage" in (project.root / "dvc.yaml").read_text(encoding="utf-8")

    summary = {entry["name"]: entry for entry in project.json("reports/summary.json")}
    assert summary["toy-linear"]["promotion"]["version"] == 2
    assert (summary["both"]["model"], summary["both"]["promotion"]["promoted"]) == ("ensemble", True)
    assert summary["both"]["metrics"]["accuracy"] > 0.9
    explained = json.loads(project.run("munseo", "explain", "both@champion", "오늘 환불", "--json").stdout)
    assert np.argmax(explained["word_weights"][0]) == 1


def test_a_workspace_with_a_history_keeps_it_through_an_upgrade(stored):
    project = Project(stored / "history-2" / "workspace")
    project.run("git", "init")
    for name, answers in read_json(stored / "history-2" / "answers.json").items():
        for now, then in zip(project.predict(name, TEXTS[:3]), answers, strict=True):
            assert_same(now, then, name)
    journal = next(project.root.glob(".munseo/tuning/toy-linear/*.journal"))
    assert len(Study(journal, Space(LinearSettings, [], False), 0).complete()) == 2

    def sides():
        return pq.read_table(
            project.root / "data/prepared/toy/documents.parquet", columns=["id", "text", "split"]
        )

    before = sides().to_pylist()
    # Such a model has no checksums, only the hash among its tags in MLflow.
    run = project.sql("SELECT run_id FROM model_versions WHERE name = 'toy-linear'")[0][0]
    weights = next(project.root.glob(f"mlartifacts/*/{run}/artifacts/model/data/munseo/*.npz"))
    weights.write_bytes(weights.read_bytes()[:500].ljust(weights.stat().st_size, b"\0"))
    assert (
        "Replaced in dvc.yaml: check, train, promote, gather, combine, promote-ensemble"
        in project.run("munseo", "upgrade").stderr
    )
    assert "up to date" in project.run("munseo", "upgrade").stderr
    project.repro()
    assert sides().to_pylist() == before
    assert pq.read_metadata(project.root / "data/crawled/news/articles.parquet").num_rows == 4
    promotions = {entry["name"]: entry["promotion"] for entry in project.json("reports/summary.json")}
    assert (promotions["toy-words"]["version"], promotions["toy-words"]["champion"]) == (3, 1)
    assert "without row keys" in promotions["toy-words"]["reason"]
    assert promotions["toy-both"]["version"] == 3
    assert (promotions["toy-linear"]["version"], promotions["toy-linear"]["champion"]) == (2, 2)
    assert "version 1 are damaged" in promotions["toy-linear"]["warnings"][0]


def test_a_reviewed_workspace_keeps_its_champion_and_its_corrections(stored):
    project = Project(stored / "format-3" / "workspace")
    project.run("git", "init")
    (project.root / "mlflow.db").unlink()  # so the champion must come from its shared copy
    assert project.predict("toy-linear@champion", ["환불 취소"])[0]["label"] == "교환·반품(단순변심)"
    project.repro("prepare@toy")
    labels = pq.read_table(project.root / "data/prepared/toy/documents.parquet")["label"]
    assert labels[0].as_py() == toy.rows(2)[1][1]


def test_held_out_predictions_that_were_stored_without_hashes_get_those_of_their_rows(stored):
    model = pipeline.load(stored / "format-3" / "models" / "linear")
    assert model.manifest.format == 3
    hash_of = dict(zip(model.rows.keys, model.rows.hashes.tolist(), strict=True))
    assert model.held_out.hashes.tolist() == [hash_of[key] for key in model.held_out.keys]
    assert set(text_hashes(TRAIN.texts).tolist()) <= set(hash_of.values())


def test_a_workspace_in_service_keeps_its_tree_its_log_and_its_audits(stored):
    project = Project(stored / "format-6" / "workspace")
    project.run("git", "init")
    champion = project.root / "models" / "toy-linear@champion"
    for text, then in read_json(stored / "format-6" / "answers.json").items():
        assert_same(pipeline.load(champion).predict(text, 0.8)[0], then, text)
    assert ChampionResult.read(champion).result["held_out"]["rows"] > 200
    before = in_service.load(project.root / "data/prepared/toy")["versions"]
    assert (before[0]["requests"], before[0]["audit"]["answers"] >= 5) == (40, True)
    project.repro("prepare@toy", "--force")
    assert in_service.load(project.root / "data/prepared/toy")["versions"] == before


@pytest.mark.parametrize(
    ("file", "opener"),
    [
        ("models/linear/munseo.json", lambda root: pipeline.load(root / "models/linear")),
        ("models/linear/text/text.json", lambda root: pipeline.load(root / "models/linear")),
        ("models/textgcn/textgcn.json", lambda root: pipeline.load(root / "models/textgcn")),
    ],
)
def test_a_newer_model_is_refused(stored, file, opener):
    path = stored / "format-1" / file
    write_json(path, {**read_json(path), "format": 99})
    with pytest.raises(MunseoError, match=r"version 99.*Upgrade Munseo"):
        opener(stored / "format-1")


def test_a_newer_workspace_is_refused(stored):
    done = Project(stored / "format-1" / "workspace").run(
        "munseo", "stage", "check", "--format", "99", ok=False
    )
    assert "version 99" in done.stderr
    assert "Upgrade Munseo" in done.stderr
