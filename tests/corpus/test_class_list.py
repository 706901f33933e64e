import pytest
from openpyxl import Workbook

from pipeline.base.errors import MunseoError
from pipeline.corpus.class_list import read_class_file
from pipeline.corpus.settings import DatasetSettings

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
