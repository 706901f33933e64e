import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.config import parse_config
from pipeline.stages.needs import stage_needs
from pipeline.stages.table import STAGES, Stage
from tests.project import Project

REPOSITORY = Path(pipeline.__file__).parents[1]


def default_params():
    return YAML(typ="safe").load(REPOSITORY / "params.yaml")


@pytest.mark.parametrize(
    ("section", "name", "change", "message"),
    [
        ("models", "bbc-han", {"epoch": 3}, "unknown key 'epoch'. Did you mean 'epochs'"),
        ("models", "bbc-han", {"seedz": 3}, "Did you mean 'seeds?'"),
        ("models", "bbc-han", {"model": "hann"}, "Did you mean 'han'"),
        ("models", "bbc-han", {"dataset": "bcc"}, "Did you mean 'bbc'"),
        ("models", "bbc-han", {"features": "bbc-word2vek"}, "Did you mean 'bbc-word2vec'"),
        ("models", "bbc-han", {"features": None}, "features: none"),
        ("models", "bbc-han", {"optimizer": "adem"}, "Did you mean 'adam'"),
        ("models", "bbc-han", {"preset": "papr"}, "Did you mean 'paper'"),
        ("models", "bbc-han", {"epochs": 0}, "models.bbc-han.epochs: .* greater than or equal to 1"),
        ("models", "bbc-textgcn", {"features": "none"}, "takes a graph"),
        ("models", "a; rm x", {}, "can't be a name"),
        ("embeddings", "bbc-graph", {"dataset": "bbc", "method": "jamo"}, "occurs twice"),
        ("embeddings", "korean-jamo", {"method": "jammo"}, "Did you mean 'jamo'"),
        ("datasets", "bbc", {"tokenizer": "corenlp"}, "tokenizer.jar is missing"),
        ("datasets", "bbc", {"tokenizer": {"name": "okt", "stemm": True}}, "Did you mean 'stem'"),
        ("datasets", "korean", {"source": "data/crawled/koreen/articles.parquet"}, "Did you mean 'korean'"),
    ],
)
def test_mistakes_in_params(section, name, change, message):
    params = default_params()
    params[section].setdefault(name, {}).update(change)
    with pytest.raises(MunseoError, match=message):
        parse_config(params)


def test_an_edit_changes_the_fingerprints_of_just_the_stages_whose_result_it_can_change(tmp_path):
    code = Path(shutil.copytree(REPOSITORY / "pipeline", tmp_path / "site" / "pipeline"))
    for name in ("params.yaml", "dvc.yaml"):
        shutil.copy(REPOSITORY / name, tmp_path)
    project, checked = Project(tmp_path, {"PYTHONPATH": str(code.parent)}), tmp_path / "data" / "checked"
    known = {}

    def changed():
        project.run("munseo", "stage", "check")
        now = {
            path.relative_to(checked).with_suffix("").as_posix(): path.read_bytes()
            for path in checked.rglob("*.json")
        }
        found = {stage for stage in now if now[stage] != known.get(stage)}
        known.update(now)
        return found

    def append(name, text):
        with (code / name).open("a", encoding="utf-8") as file:
            file.write(text)

    changed()
    for name in ("text/jamo.py", "report/templates/card.html.j2", "cli/init.py", "base/console.py"):
        append(name, "\nEDITED = 1\n")
    users = {
        f"{stage}/korean-{model}" for stage in ("train", "evaluate") for model in ("blstm-2dcnn", "titles")
    }
    assert changed() == {"embed/korean-jamo", "report", *users}

    # Another release of torch, as pip would list it.
    (listing := code.parent / "torch-99.1.0.dist-info").mkdir()
    (listing / "METADATA").write_text("Name: torch\nVersion: 99.1.0\n")
    retrained = {stage.removeprefix("train/") for stage in changed() if stage.startswith("train/")}
    assert retrained == {"bbc-han", "bbc-textgcn", "korean-blstm-2dcnn", "korean-titles"}
    (listing / "METADATA").write_text("Name: torch\nVersion: 99.1.7\n")
    assert changed() == set()


def test_dvc_yaml_holds_the_table_of_stages():
    found = {}
    for name, stage in YAML(typ="safe").load(REPOSITORY / "dvc.yaml")["stages"].items():
        section = stage["foreach"].strip("${}") if "foreach" in stage else None
        found[name] = Stage(stage.get("do", stage)["cmd"].split()[2], section)
    assert found == STAGES


@pytest.mark.parametrize(
    ("ensemble", "message"),
    [
        ({"members": ["a", "bb"]}, "unknown model 'bb'. Did you mean 'b'"),
        ({"members": ["a", "a"]}, "two models or more, each once"),
        ({"members": ["a", "other"]}, "several data sets: x, y"),
        ({"members": ["a", "titles"]}, "'titles' is no classifier"),
        ({"members": ["a", "b"], "fold": 3}, "Did you mean 'folds'"),
    ],
)
def test_mistakes_in_an_ensemble(ensemble, message):
    linear = {"model": "linear", "dataset": "x", "features": "none"}
    params = {section: {} for section in ("crawls", "embeddings", "graphs")}
    params["datasets"] = {"x": {"source": "x.csv"}, "y": {"source": "y.csv"}}
    params["models"] = {
        "a": linear,
        "b": linear,
        "other": {**linear, "dataset": "y"},
        "titles": {**linear, "model": "titles"},
    }
    with pytest.raises(MunseoError, match=message):
        parse_config({**params, "ensembles": {"all": ensemble}})


def test_the_korean_sample_is_a_demonstration_also_when_it_is_crawled():
    facts = dict(stage_needs(parse_config(default_params())))["report"]["dataset_facts"]
    assert {name: each["demonstration"] for name, each in facts.items()} == {"bbc": False, "korean": True}
