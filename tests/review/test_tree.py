"""A tree of labels from the source to the answers, and in review."""

import csv
import json
from contextlib import chdir
from statistics import fmean

import pytest
from openpyxl import load_workbook
from selenium.webdriver import Keys
from typer.testing import CliRunner

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.classify.evaluate import evaluate
from pipeline.cli.app import app
from pipeline.report.levels import add_levels, levels_text
from pipeline.report.templating import render
from pipeline.stages.inputs import Inputs
from tests import toy
from tests.project import Project
from tests.review.browser import chromium
from tests.review.support import PAYMENT, RETURNS, SHIPPING, Desk, inquiries
from tests.review.test_page import served
from tests.serving.support import serving

HEADER = ["text", "Top", "소분류"]
UNSURE = "어제 언제 주문 혹시 배송 송장 ."


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Nothing in a text tells the two leaves of 배송 apart. Every unlabelled row has the parent 배송."""
    paths = {RETURNS: ["반품", "지연"], PAYMENT: ["결제", ""], "": ["배송", ""]}
    rows = [
        [text, *(["배송", ["지연", "분실"][number % 2]] if label == SHIPPING else paths[label])]
        for number, (text, label) in enumerate(inquiries(240, 20))
    ]
    return Desk.of(tmp_path_factory.mktemp("tree"), rows, HEADER, levels=HEADER[1:]).train()


@pytest.fixture
def desk(trained, tmp_path):
    return trained.copy(tmp_path / "desk")


def munseo(desk, *arguments):
    with chdir(desk.root):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_an_unsure_leaf_falls_back_to_its_parent(trained):
    model = pipeline.load(trained.workspace.model("set-linear"))
    texts = [UNSURE, " ".join(toy.CUES[RETURNS]), ""]
    assert all("sure_path" not in answer for answer in model.predict(texts))
    unsure, sure, empty = model.predict(texts, precision=0.97)
    assert (unsure["path"][0], unsure["sure_path"], unsure["needs_review"]) == ("배송", ["배송"], True)
    assert (sure["label"], sure["path"], sure["sure_path"]) == ("반품 > 지연", *[["반품", "지연"]] * 2)
    assert empty["sure_path"] == []
    assert model.predict([], precision=0.97) == []


def test_a_table_of_answers_has_a_column_for_each_level(desk):
    toy.write_csv(desk.root / "new.csv", [[UNSURE, "theirs"]], HEADER[:2])
    munseo(desk, "predict", "set-linear", "new.csv", "--out", "out.csv", "--precision", 0.97)
    with (desk.root / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["Top"], row["predicted_Top"], row["sure_Top"], row["sure_소분류"]) == (
        "theirs",
        "배송",
        "배송",
        "",
    )
    assert row["소분류"] in ("지연", "분실")


def test_evaluate_scores_each_level_from_columns_paths_or_parents_alone(desk):
    def levels(rows, header, *options):
        toy.write_csv(desk.root / "new.csv", rows, header)
        done = munseo(desk, "evaluate", "set-linear", "new.csv", "--precision", 0.97, "--json", *options)
        result = json.loads(done.stdout)
        return result["metrics"].get("accuracy"), [
            (level["rows"], level["accuracy"]) for level in result["levels"]
        ]

    returns = " ".join(toy.CUES[RETURNS])
    rows = [
        [UNSURE, "배송", "지연"],
        [UNSURE, "배송", "분실"],
        [UNSURE, "배송", ""],
        [returns, "반품", "지연"],
    ]
    assert levels(rows, HEADER) == (2 / 3, [(4, 1), (3, 2 / 3)])
    joined = [[text, " > ".join(filter(None, path))] for text, *path in rows]
    assert levels(joined, ["text", "label"]) == levels(rows, HEADER)
    assert levels(rows, ["text", "대분류", "중분류"]) == levels(rows, HEADER)
    assert levels(rows, HEADER, "--label", "Top") == (None, [(4, 1), (0, None)])
    assert "Top (3 classes): accuracy 100.0%" in munseo(desk, "evaluate", "set-linear", "new.csv").stdout

    toy.write_csv(
        desk.root / "new.csv", [[f"{UNSURE} {'요' * number}", "결제", ""] for number in range(9)], HEADER
    )
    assert munseo(desk, "evaluate", "set-linear", "new.csv", "--precision", 0.97).exit_code == 3


def test_the_report_s_levels_are_what_predicting_gives(trained, tmp_path):
    folder = trained.workspace.model("set-linear")
    model = pipeline.load(folder, precision=0.97)
    test = Inputs(trained.workspace, "set", "label", False).part("test")
    result = evaluate(model, test, tmp_path)
    result |= {"model_folder": folder, "answers": model.held_out_answers, "automation": {"precision": 0.97}}
    add_levels(result)
    top, leaves = result["levels"]
    answers = model.predict(test.texts)
    assert top["test_coverage"] == fmean(bool(answer["sure_path"]) for answer in answers)
    assert leaves["test_coverage"] == fmean(not answer["needs_review"] for answer in answers)
    assert top["coverage"] > leaves["coverage"] == model.curve.coverage(0.97)
    assert top["accuracy"] > leaves["accuracy"] == result["held_out"]["metrics"]["accuracy"]
    assert "<td>소분류</td>" in render("levels.html.j2", chosen=result, levels_text=levels_text)


def test_a_package_serves_paths(desk):
    munseo(desk, "package", desk.workspace.model("set-linear"), "--out", "package", "--precision", 0.97)
    assert "| 배송 \\> 분실 |" in (desk.root / "package/README.md").read_text(encoding="utf-8")
    with serving(Project(desk.root), "python", "package/serve.py", "--log", "log") as client:
        (answer,) = client.post("/invocations", json={"inputs": [UNSURE]}).json()["predictions"]
        assert answer["sure_path"] == ["배송"]
        feedback = [{"id": answer["id"], "label": label} for label in ("배송 > 분실", ["반품", "지연"])]
        assert not client.post("/feedback", json={"feedback": feedback}).json().get("warnings")
        assert "sure_path" in json.dumps(client.get("/openapi.json").json())


def test_a_sheet_shows_paths_and_takes_only_leaves(desk):
    row = next(row for row in desk.sheet() if row["task"] == "label" and row["suggested"])
    assert ({row["suggested"], row["suggested_2"]}, row["suggested_3"]) == (
        {"배송 > 지연", "배송 > 분실"},
        "",
    )
    assert row["note"].endswith(": 배송")
    desk.review("--out", "queue.xlsx")
    drop_down = [cell.value for cell in load_workbook(desk.root / "queue.xlsx")["classes"]["A"]]
    assert drop_down[2:] == ["결제", "반품 > 지연", "배송 > 분실", "배송 > 지연"]
    for typed, fault in [
        ("배송", "not a whole path"),
        ("지연", "not a whole path"),
        ("결제>카드", "below the class"),
    ]:
        with pytest.raises(MunseoError, match=fault):
            desk.read([{**row, "correct_label": typed}])
    for typed, label in [("배송>분실", "분실"), ("분실", "분실"), ("배 송> 파손", "파손")]:
        desk.read([{**row, "correct_label": typed}])
        assert desk.prepare()[row["key"]]["label"] == label
    assert desk.corrections_file().dataset.full_name("파손") == "배송 > 파손"


def test_a_sheet_takes_a_column_for_each_level(desk):
    row, other = [row for row in desk.sheet() if row["task"] == "label"][:2]
    assert (row["Top"], row["소분류"]) == ("", "")
    for cells, fault in [
        ({"Top": "배송"}, "not a whole path"),
        ({"Top": "반품", "소분류": "분실"}, "Did you mean '배송 > 분실'"),
        ({"Top": "반품", "소분류": "지연", "correct_label": "분실"}, "differs from the level"),
    ]:
        with pytest.raises(MunseoError, match=fault):
            desk.read([{**row, **cells}])
    with pytest.raises(MunseoError, match="Row 2: '회원' is also the parent of '회원 > 탈퇴'"):
        desk.read([{**row, "Top": "회원"}, {**other, "Top": "회원", "소분류": "탈퇴"}])
    for cells, label in [
        ({"Top": "반품", "소분류": "지연"}, "반품 > 지연"),
        ({"Top": "결제", "소분류": ""}, "결제"),
        ({"Top": "", "소분류": "분실"}, "배송 > 분실"),
        ({"Top": "배송", "소분류": "파손", "correct_label": "배송>파손"}, "배송 > 파손"),
    ]:
        desk.read([{"key": row["key"], **cells}])
        assert desk.decided() == {row["key"]: label}

    desk.review("--out", "queue.xlsx")
    book = load_workbook(desk.root / "queue.xlsx")
    assert [cell.value for cell in book["classes"]["C"] if cell.value] == ["분실", "지연", "파손"]
    next(cells for cells in book.active.columns if cells[0].value == "소분류")[1].value = "분실"
    book.save(desk.root / "queue.xlsx")
    with pytest.raises(MunseoError, match="not saved yet"):
        desk.review("--out", "queue.xlsx")


def test_the_page_searches_by_path(desk, tmp_path):
    with chromium(tmp_path / "profile") as tab, served(desk) as address:
        tab.open(address + "/#label")
        key = tab.key
        assert "under “배송”" in tab.texts("#reason")[0]
        for typed, found in [("ㅂㅅ ㅈㅇ", ["배송 > 지연"]), ("배송>", ["배송 > 분실", "배송 > 지연"])]:
            tab.press("/")
            tab.find("#search").send_keys(typed)
            assert tab.texts("#matches li:not(.new)") == found
            tab.press(Keys.ESCAPE)
        tab.press("/", "배송", Keys.UP, Keys.ENTER)
        assert "lowest level" in tab.find("#alert").text
        tab.press("/", "배송 분", Keys.ENTER)
        assert desk.decided() == {key: "배송 > 분실"}
