"""Predicting, serving and packaging by name, with a real workspace and its registry."""

import json

import pipeline
from tests.project import Project
from tests.serving.support import TEXTS, assert_same


def test_predict_and_pyfunc_agree_with_load_in_a_moved_workspace(project, tmp_path):
    expected = {
        name: pipeline.load(project.root / "models" / name).predict(TEXTS)
        for name in ("toy-linear", "toy-han")
    }
    assert_same(project.predict("toy-han@champion", TEXTS), expected["toy-han"])
    [(source,)] = project.sql("SELECT source FROM model_versions WHERE name = 'toy-han'")
    assert source.startswith(project.root.as_uri())
    code = """import json, sys, mlflow, pandas
sys.modules["pipeline"] = None  # each model has its own code, also beside another's
for name in ("toy-linear", "toy-han"):
    model = mlflow.pyfunc.load_model(f"models:/{name}@champion")
    assert model.metadata.signature.inputs.input_names() == ["text"]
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
    project.run("munseo", "package", "toy-linear@champion", "--out", tmp_path / "package")
    assert json.loads((tmp_path / "package/service.json").read_text())["precision"] == 0.9
    card = (tmp_path / "package/README.md").read_text(encoding="utf-8")
    assert card.startswith("# toy-linear, version 1")
    assert f"| accuracy | {project.json('reports/models/toy-linear/metrics.json')['accuracy']:.4g} |" in card
