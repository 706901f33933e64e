import json
import sys

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from pipeline.base.errors import MunseoError
from pipeline.cli.app import app
from pipeline.config import parse_config
from pipeline.models import MODELS
from pipeline.workspace.plan import params_text, plan
from tests import toy
from tests.project import Project, needs_ascii_checkout


def test_help_imports_nothing_heavy(tmp_path):
    heavy = {"torch", "numpy", "mlflow", "prefect", "dvc", "pyarrow", "pydantic"}
    code = f"import sys, pipeline.cli; print(*{heavy} & set(sys.modules))"
    assert Project(tmp_path).run(sys.executable, "-c", code).stdout.strip() == ""


def test_every_model_gets_an_entry_and_what_it_needs():
    params = YAML(typ="safe").load(
        params_text(plan("뉴스", {"source": "a: b.csv", "label": "007"}, [*MODELS, "jamo"]))
    )
    config = parse_config(params)
    assert set(config.models) == {f"뉴스-{model}" for model in MODELS}
    assert params["datasets"]["뉴스"] == {"source": "a: b.csv", "label": "007"}
    assert [params["models"][f"뉴스-{m}"]["features"] for m in ("linear", "han", "textgcn")] == [
        "none",
        "뉴스-jamo",
        "뉴스-graph",
    ]
    with pytest.raises(MunseoError, match="Did you mean 'blstm-2dcnn'"):
        plan("x", {}, ["blstm2dcnn"])


@needs_ascii_checkout
def test_init_guesses_and_refers_to_the_data_where_it_lies(tmp_path):
    here = Project(tmp_path, {"LC_ALL": "C", "PYTHONUTF8": "0"} if sys.platform == "linux" else {})
    files = [
        toy.write_csv(tmp_path / f"inquiries_{part}.csv", toy.rows(30), encoding="cp949")
        for part in ("train", "test")
    ]
    said = here.run("munseo", "init", "w", "--data", files[0].name, "--data", files[1].name).stderr
    assert "Guessed text: 문의내용" in said
    dataset = YAML(typ="safe").load(tmp_path / "w/params.yaml")["datasets"]["inquiries"]
    assert dataset["source"] == {"train": files[0].as_posix(), "test": files[1].as_posix()}
    assert (dataset["language"], dataset["label"]) == ("ko", "유형")
    assert "has a params.yaml already" in here.run("munseo", "init", "w", ok=False).stderr


@pytest.mark.parametrize(
    ("text", "rows", "pretrained"), [("배송", 1500, "kiwi"), ("배송", 3000, None), ("it", 9, None)]
)
def test_init_starts_from_kiwis_vectors_for_little_korean_text(tmp_path, monkeypatch, text, rows, pretrained):
    monkeypatch.setattr("pipeline.corpus.guess.PLENTY_OF_TEXT", 8000)
    data = toy.write_csv(tmp_path / "set.csv", [(f"{text} {row % 10}", row % 2) for row in range(rows)])
    words = ["init", str(tmp_path / "w"), "--data", str(data), "--models", "han"]
    CliRunner().invoke(app, words, catch_exceptions=False)
    embeddings = YAML(typ="safe").load(tmp_path / "w/params.yaml")["embeddings"]
    assert embeddings["set-word2vec"].get("pretrained") == pretrained


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["init", "w", "--data", "rows.cvs"], "Did you mean 'rows.csv'"),
        (["init", "w", "--data", "rows.csv", "--models", "titles"], "--title"),
        (["init", "w", "--data", "rows.csv", "--tokenizer", "corenlp"], "--jar"),
        (["init", "w", "--data", "rows.csv", "--jar", "absent.jar"], "absent.jar does not exist"),
        (["results"], "not in a workspace"),
    ],
)
def test_a_mistake_gives_one_message_and_makes_nothing(tmp_path, words, message):
    toy.write_csv(tmp_path / "rows.csv", toy.rows(30))
    done = Project(tmp_path).run("munseo", *words, ok=False)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert (done.stdout, (tmp_path / "w").exists()) == ("", False)


def test_explain(reproduced, tmp_path):
    text = "오늘 1 < 2 환불 문의 . 정말 [bold]취소 부탁 ."
    shown = reproduced.run("munseo", "explain", "toy-han", text, "--html", tmp_path / "map.html").stdout
    assert "교환·반품(단순변심)" in shown
    assert "[bold]취소" in shown
    assert "&lt;" in (tmp_path / "map.html").read_text(encoding="utf-8")
    weights = json.loads(reproduced.run("munseo", "explain", "toy-han", text, "--json").stdout)
    assert [sum(row) for row in [weights["sentence_weights"], *weights["word_weights"]]] == pytest.approx(
        [1, 1, 1]
    )
