"""Labels that form a tree: reading `levels` and `parents`."""

import pytest

from pipeline.base.errors import MunseoError
from pipeline.corpus.parents import declared_paths
from pipeline.corpus.settings import DatasetSettings
from pipeline.text.tree import LabelTree
from tests.corpus.support import sentences, warned
from tests.review.support import Desk

LEVELS = ["대분류", "중분류", "소분류"]
PATHS = [
    ["배송", "국내", "지연"],
    ["배송", "국내", "분실"],
    ["배송", "", "기타"],
    ["환불", "지연", ""],
    ["환불", "금액 > 1만원", ""],
    ["기타", "", ""],
    ["배송", "국내", ""],
    ["", "", ""],
]


def desk_of(folder, paths=PATHS, **keys):
    rows = [[text, *paths[number % len(paths)]] for number, text in enumerate(sentences(5 * len(paths)))]
    return Desk.of(folder, rows, ["text", *LEVELS], levels=LEVELS, **keys)


def labels(documents):
    return [row["label"] for row in documents.values()][: len(PATHS)]


def tree(desk):
    return LabelTree.load(desk.workspace.prepared("set"))


def test_uneven_depth_repeated_leaves_and_rows_that_stop_at_a_parent(tmp_path):
    desk = desk_of(tmp_path)
    documents = desk.prepare()
    leaves = ["배송 > 국내 > 지연", "분실", "배송 > 기타", "환불 > 지연", "금액>1만원", "기타"]
    assert labels(documents) == [*leaves, None, None]
    assert (tree(desk).levels, tree(desk).path("분실")) == (LEVELS, ("배송", "국내", "분실"))
    card = desk.prepared("card.json")
    assert card["levels"] == {"대분류": 3, "중분류": 5, "소분류": 6}
    assert warned(card, "5 rows are labelled down to a parent only: '배송 > 국내' (5)")
    assert desk.corrections_file().dataset.reviewed.parent_only[list(documents)[6]] == "배송 > 국내"


def test_a_row_without_its_top_level_is_rejected(tmp_path):
    desk = desk_of(tmp_path, [*PATHS, ["", "국내", "지연"]])
    desk.prepare()
    assert desk.prepared("card.json")["rejected"] == {"top level is empty": 5}


def test_one_column_may_hold_whole_paths(tmp_path):
    rows = [[text, ["a>x", "a > y", "b"][number % 3]] for number, text in enumerate(sentences(30))]
    desk = Desk.of(tmp_path, rows, levels="label")
    desk.prepare()
    assert tree(desk).paths == {"x": ("a", "x"), "y": ("a", "y"), "b": ("b",)}
    assert tree(desk).levels == ["level_1", "level_2"]


def test_rename_merges_leaves_and_renames_parents_and_corrections_follow(tmp_path):
    desk = desk_of(tmp_path)
    keys = list(desk.prepare())
    desk.decide({keys[0]: "금액>1만원", keys[6]: "배송 > 국내 > 파손", keys[7]: "배송 > 기타"})
    rename = {"배송": "물류", "금액>1만원": "분실", "환불 > 지연": "환불 > 대기", "없는 분류": "기타"}
    desk.configure(levels=LEVELS, rename=rename)
    after = labels(desk.prepare())
    assert after == ["분실", "분실", "물류 > 기타", "대기", "분실", "기타", "파손", "물류 > 기타"]
    assert tree(desk).path("파손") == ("물류", "국내", "파손")
    card = desk.prepared("card.json")
    assert not card["corrections"]["not_applied"]
    assert warned(card, "`rename` names '없는 분류', which")


def test_a_decision_outlasts_its_leaf_s_name_turning_up_under_another_parent(tmp_path):
    desk = desk_of(tmp_path)
    key = list(desk.prepare())[7]
    desk.decide({key: "분실"})
    desk = desk_of(tmp_path, [*PATHS[:5], ["환불", "분실", ""], *PATHS[6:]])
    assert desk.prepare()[key]["label"] == "배송 > 국내 > 분실"


def test_parents_group_one_column_and_keep_earlier_decisions(tmp_path):
    names = ["지연", "분실", "환불", "물류"]
    desk = Desk.of(tmp_path, [[text, names[number % 4]] for number, text in enumerate(sentences(40))])
    desk.decide({next(iter(desk.prepare())): "분실"})
    desk.configure(parents={"물류": ["배송", "반픔"], "배송": ["지연", "분실"]})
    assert labels(desk.prepare())[:5] == ["분실", "분실", "환불", None, "지연"]
    assert (tree(desk).path("지연"), tree(desk).path("환불")) == (("물류", "배송", "지연"), ("환불",))
    assert warned(desk.prepared("card.json"), "`parents` names '반픔'")


def test_rows_that_stop_at_a_parent_get_a_leaf_by_rename_or_by_review(tmp_path):
    desk = desk_of(tmp_path)
    documents = desk.prepare()
    desk.decide({list(documents)[6]: "분실"})
    desk.prepare()
    assert warned(desk.prepared("card.json"), "4 rows are labelled down to a parent only")

    desk = desk_of(tmp_path / "renamed", rename={"국내": "배송 > 국내 > 나머지"})
    assert labels(desk.prepare()) == [*labels(documents)[:6], "나머지", None]
    assert tree(desk).path("분실") == ("배송", "국내", "분실")


@pytest.mark.parametrize("parent", ["배송", "회원"])
def test_a_path_that_reviewers_add_beside_parents_stays_one_class(tmp_path, parent):
    rows = [[text, ["지연", "분실", ""][number % 3]] for number, text in enumerate(sentences(30))]
    desk = Desk.of(tmp_path, rows, parents={"배송": ["지연", "분실"]})
    first, second = [key for key, row in desk.prepare().items() if not row["label"]][:2]
    desk.decide({first: f"{parent} > 파손"})
    desk.decide({second: desk.prepare()[first]["label"]})
    documents = desk.prepare()
    assert documents[first]["label"] == documents[second]["label"] == "파손"
    assert tree(desk).path("파손") == (parent, "파손")


def test_parents_may_be_nested_numbers_or_named_like_a_child():
    assert declared_paths({"a": {"b": [1, 2.0]}, "c": ["c", "d"]}) == {
        "a": ("a",),
        "b": ("a", "b"),
        "1": ("a", "b", "1"),
        "2": ("a", "b", "2"),
        "c": ("c", "c"),
        "d": ("c", "d"),
    }


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"levels": ["a", "b"], "label_separator": ","}, "multi-label data can't have `levels`"),
        ({"parents": {"a": ["b"]}, "label": ["x", "y"]}, "multi-label data can't have `parents`"),
        ({"levels": ["a", "b"], "parents": {"a": ["b"]}}, "Keep one"),
        ({"levels": ["a", "b"], "label": "c"}, "Remove `label`"),
        ({"parents": {"a": ["x"], "b": ["x"]}}, "'x' is under both 'a' and 'b'"),
        ({"parents": {"a": ["b"], "b": ["a"]}}, "below itself"),
        ({"parents": {"a": []}}, "no children"),
        ({"parents": ["a"]}, "PARENT"),
    ],
)
def test_what_is_no_tree_is_refused(keys, cause):
    with pytest.raises(MunseoError, match=cause):
        DatasetSettings.parse({"source": "set.csv", **keys}, "set")
