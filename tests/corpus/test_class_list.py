import unicodedata

import pytest
from openpyxl import Workbook
from ruamel.yaml import YAML
from typer.testing import CliRunner

from pipeline.base.errors import MunseoError
from pipeline.cli.app import app
from pipeline.corpus.class_list import read_class_file
from pipeline.corpus.settings import DatasetSettings
from tests import toy
from tests.corpus.support import sentences
from tests.review.support import Desk

CLASSES = {"배송": "택배가 늦거나, 오지 않음", "교환·반품": "", "007": "code: seven"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "배송: 택배가 늦거나, 오지 않음\r\n\r\n 교환·반품:\r\n007\tcode: seven"),
        ("a.csv", '배송,"택배가 늦거나, 오지 않음"\n교환·반품,\n007,code: seven\n'),
        ("b.csv", "번호;유형;설명\n1;배송;택배가 늦거나, 오지 않음\n2;교환·반품;\n3;007;code: seven\n"),
        ("a.yaml", "배송: 택배가 늦거나, 오지 않음\n교환·반품:\n'007': 'code: seven'\n"),
        ("a.json", '[{"배송": "택배가 늦거나, 오지 않음"}, "교환·반품", {"007": "code: seven"}]'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949"])
def test_every_form_of_the_file_gives_the_same_classes(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert read_class_file(tmp_path / name) == CLASSES


def test_a_workbook_may_have_a_title_above_its_header(tmp_path):
    book = Workbook()
    for row in [["문의 분류표"], [], ["name", "description"], *CLASSES.items()]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_class_file(tmp_path / "a.xlsx") == CLASSES


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "names 0"), ("a\n", "names 1"), ("a\nb\na: again", "twice"), ("a\n: b", "no name")],
)
def test_a_faulty_list_is_refused(tmp_path, content, cause):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(MunseoError, match=cause):
        read_class_file(tmp_path / "a.txt")


def test_listed_classes_follow_rename():
    entry = {"classes": {"a": "one", "b": "two", "c": None}, "rename": {"b": "a", "c": None}}
    assert DatasetSettings.parse({"source": "x", **entry}, "x").listed_classes == {"a": "one two"}
    with pytest.raises(MunseoError, match="--classes"):
        DatasetSettings.parse({"source": "x", "classes": "classes.txt"}, "x")


TREE = "대분류,소분류,설명\n배송,지연,늦음\n,기타,\n,반품,\n반품,기타,\n칭찬,,고마움\n"
PATHS = {"배송 > 지연": "늦음", "배송 > 기타": "", "배송 > 반품": "", "반품 > 기타": "", "칭찬": "고마움"}


def test_a_table_may_have_a_column_for_each_level(tmp_path):
    (tmp_path / "a.csv").write_text(TREE, encoding="utf-8")
    assert read_class_file(tmp_path / "a.csv") == PATHS
    mirrored = "\n".join(",".join(line.split(",")[::-1]) for line in TREE.splitlines())
    (tmp_path / "a.csv").write_text(unicodedata.normalize("NFD", mirrored), encoding="utf-8")
    assert read_class_file(tmp_path / "a.csv") == PATHS
    (tmp_path / "b.csv").write_text("분류표,\nscenario,intent\nalarm,set\nlists,set\n", encoding="utf-8")
    assert list(read_class_file(tmp_path / "b.csv", ["scenario", "intent"])) == ["alarm > set", "lists > set"]


def test_init_makes_a_tree_of_the_classes_and_takes_no_other_column_for_their_label(tmp_path, monkeypatch):
    planned = []
    monkeypatch.setattr("pipeline.workspace.create.create_workspace", lambda _, text: planned.append(text))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "classes.csv").write_text(TREE, encoding="utf-8")

    def init(column, values):
        rows = [[text, values[number % 2]] for number, text in enumerate(sentences(20))]
        toy.write_csv(tmp_path / "set.csv", rows, ["text", column])
        command = "init work --data set.csv --classes classes.csv --encoder none"
        CliRunner().invoke(app, command.split(), catch_exceptions=False)
        params = YAML(typ="safe").load(planned.pop())
        assert "set-transformer" not in params["models"]
        desk = Desk(tmp_path)
        desk.configure(**params["datasets"]["set"])
        labels = {row["label"] for row in desk.prepare().values()}
        dataset = desk.corrections_file().dataset
        assert {dataset.full_name(name): text for name, text in dataset.listed_classes.items()} == PATHS
        assert dataset.tree.path("반품 > 기타") == ("반품", "기타")
        return labels

    assert init("채널", ["전화", "웹"]) == {None}
    assert init("유형", ["지연", "반품 > 기타"]) == {"지연", "반품 > 기타"}
