"""Predicting, serving and packaging by name, with a real workspace and its registry."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pipeline
from pipeline.tracking.registry import Registry
from pipeline.tracking.runs import tracked
from pipeline.tracking.store import opened
from pipeline.workspace.layout import Workspace
from tests.project import Project, wait_for
from tests.serving.support import TEXTS, assert_same, serving


def test_predict_and_pyfunc_agree_with_load_in_a_moved_workspace(project, tmp_path):
    expected = {
        name: pipeline.load(project.root / "models" / name).predict(TEXTS)
        for name in ("toy-linear", "toy-han")
    }
    assert_same(project.predict("toy-han@champion", TEXTS), expected["toy-han"])
    with opened(Workspace.find(project.root)):  # as a stage does, or `munseo ui`
        pass
    [(source,)] = project.sql("SELECT source FROM model_versions WHERE name = 'toy-han'")
    assert source.startswith(project.root.as_uri())
    code = """import json, sys, mlflow, pandas
sys.modules["pipeline"] = None  # each model has its own code, also beside another's
for name in ("toy-linear", "toy-han"):
    model = mlflow.pyfunc.load_model(f"models:/{name}@champion")
    assert model.metadata.signature.inputs.input_names() == ["text"]
    assert model.model_config == {"device": "auto"}
    print(json.dumps(model.predict(pandas.DataFrame({"text": json.loads(sys.argv[1])}))))"""
    elsewhere = Project(tmp_path, {"MLFLOW_TRACKING_URI": f"sqlite:///{project.root / 'mlflow.db'}"})
    for line, wanted in zip(
        elsewhere.python(code, json.dumps(TEXTS)).splitlines(), expected.values(), strict=True
    ):
        assert_same(json.loads(line), wanted)


def test_the_entrys_precision_is_the_default_and_the_card_has_its_test_scores(project, tmp_path):
    with project.params() as params:
        params["models"]["toy-linear"]["precision"] = 0.9
    assert [answer["needs_review"] for answer in project.predict("toy-linear", ["", TEXTS[-1]])] == [
        True,
        False,
    ]
    path = "reports/models/toy-linear/details/result.json"
    result = project.json(path)
    later = {**result, "run": "a later one", "metrics": {"accuracy": 0.123}}
    (project.root / path).write_text(json.dumps(later))  # so the champion's scores must come from its own run
    project.run("munseo", "package", "toy-linear@champion", "--out", tmp_path / "package")
    assert json.loads((tmp_path / "package/service.json").read_text())["precision"] == 0.9
    card = (tmp_path / "package/README.md").read_text(encoding="utf-8")
    assert card.startswith("# toy-linear, version 1")
    assert f"| accuracy | {result['metrics']['accuracy']:.4g} |" in card


def test_the_server_follows_the_champion_and_drops_no_request(project, linear):
    registry = Registry(Workspace.find(project.root), "toy-linear")
    with tracked(registry.workspace, "toy-linear", "toy") as second:
        run = second.id
    folders = {"1": project.root / "models/toy-linear", "2": linear}
    expected = {version: pipeline.load(folder).predict(TEXTS) for version, folder in folders.items()}
    stop = threading.Event()

    with serving(project, "munseo", "serve", "toy-linear@champion") as client, ThreadPoolExecutor(2) as pool:

        def version():
            reply = client.post("/invocations", json={"inputs": TEXTS}).json()
            assert_same(reply["predictions"], expected[reply["model"]["version"]])
            return reply["model"]["version"]

        def ask_on():
            while not stop.wait(0.02):
                version()

        clients = [pool.submit(ask_on) for _ in range(2)]
        try:
            registry.set_champion(registry.register(linear, run))
            wait_for(lambda: version() == "2")
            registry.roll_back()
            wait_for(lambda: version() == "1")

            (registry.fetch(2) / "weights.npz").unlink()
            registry.set_champion(2)
            wait_for(lambda: "Version 2 of toy-linear would not load" in client.output())
            assert version() == "1"
        finally:
            stop.set()
        for each in clients:
            each.result()
