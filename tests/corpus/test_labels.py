import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from pipeline.base.errors import MunseoError
from pipeline.corpus.labels import label_names
from pipeline.corpus.typos import label_typos
from tests.corpus.support import entry, pairs, prepared, rejections, save, sentences, warned

NAMES = ["배송", "환불", "품질"]
SETS = [["배송"], ["환불"], ["품질"], ["품질", "환불"], ["배송", "품질"]] * 4
TEXTS = sentences(len(SETS))
EXPECTED = [[text, "\n".join(names)] for text, names in zip(TEXTS, SETS, strict=True)]


def table(folder, cells, header=("label",)):
    rows = [[text, *row] for text, row in zip(sentences(len(cells)), cells, strict=True)]
    return save(folder / "a.csv", [["text", *header], *rows])


def labels(path, **keys):
    return [label for _, label in pairs(path, **keys)]


@pytest.mark.parametrize(
    "write",
    [
        str,
        json.dumps,
        lambda names: str(tuple(names)),
        lambda names: str(names).replace(",", ""),  # NumPy
        lambda names: json.dumps({"choices": names}) if len(names) > 1 else names[0],  # Label Studio
    ],
)
def test_lists_written_as_text(tmp_path, write):
    path = table(tmp_path, [[write(names)] for names in SETS])
    assert pairs(path, label_separator=",") == EXPECTED
    card = prepared(tmp_path, path)[0]
    assert set(card["classes"]) == set(NAMES) and warned(card, "set `label_separator")


@given(st.lists(st.text("가a'\"[] ", min_size=1).map(str.split).map(" ".join).filter(bool), max_size=4))
def test_any_names_come_back_from_a_python_or_json_list(names):
    assert label_names(str(names), ",") == label_names(json.dumps(names), ",") == names


def test_names_that_only_look_like_lists_stay(tmp_path):
    typed = ["[0, 10]", "(1)", "[배송]", "(none)"]
    assert labels(table(tmp_path, [[name] for name in typed])) == typed


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), ("1.0", ""), ("1E+00", "NaN"), ("TRUE", "FALSE"), ("O", "X"), ("x", "")]
)
def test_a_column_for_each_label(tmp_path, yes, no):
    cells = [[yes if name in names else no for name in NAMES] for names in SETS]
    path = table(tmp_path, [*cells, [no, no, no], [yes, "maybe", no]], NAMES)
    assert labels(path, label=NAMES) == [*(label for _, label in EXPECTED), None]
    assert rejections(path, label=NAMES) == [(23, "label is neither 0 nor 1")]


def test_several_columns_of_names(tmp_path):
    path = table(tmp_path, [[*names, ""][:2] for names in SETS], ["first", "second"])
    assert pairs(path, label=["first", "second"]) == EXPECTED


@pytest.mark.parametrize("write", [list, str, lambda vector: ",".join(map(str, vector))])
def test_vectors_name_their_labels_by_position(tmp_path, write):
    rows = [
        {"text": text, "labels": write([int(name in names) for name in NAMES])}
        for text, names in zip(TEXTS, SETS, strict=True)
    ]
    path = save(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert labels(path, label_separator=",")[:5] == ["0", "1", "2", "1\n2", "0\n2"]
    assert pairs(path, label_separator=",", rename=dict(enumerate(NAMES))) == EXPECTED
    assert warned(prepared(tmp_path, path, label_separator=",")[0], "vectors of 0 and 1")


@pytest.mark.parametrize("mark", ["#", "+", "||", " "])
def test_any_mark_between_labels_gets_a_hint(tmp_path, mark):
    path = table(tmp_path, [[mark.join(names)] for names in SETS])
    assert warned(prepared(tmp_path, path)[0], f'label_separator: "{mark}"')
    assert pairs(path, label_separator=mark) == EXPECTED


def test_a_label_separator_finds_its_column_or_is_an_error(tmp_path):
    lines = [f"{100 + n}\t{text}\t{n % 5},{10 + n % 4},{20 + n % 3}" for n, text in enumerate(TEXTS)]
    assert labels(save(tmp_path / "a.tsv", "\n".join(lines)), label_separator=",")[1] == "1\n11\n21"
    with pytest.raises(MunseoError, match=r"no column of b\.csv looks like the label"):
        pairs(save(tmp_path / "b.csv", [["text"], *zip(TEXTS)]), label_separator=",")


def test_hugging_face_class_names(tmp_path):
    def parquet(values, feature, **keys):
        metadata = {"huggingface": json.dumps({"info": {"features": {"fine": feature}}})}
        columns = {"text": TEXTS[: len(values)], "fine": values}
        pq.write_table(pa.table(columns).replace_schema_metadata(metadata), tmp_path / "a.parquet")
        return labels(tmp_path / "a.parquet", **keys)

    classes = {"names": NAMES, "_type": "ClassLabel"}
    assert parquet([2, 0, -1, None], classes) == ["품질", "배송", None, None]
    for feature in ({"feature": classes, "_type": "Sequence"}, [classes]):
        assert parquet([[0, 1], [1, 0]], feature, label_separator=",") == ["배송\n환불"] * 2
    assert parquet([1, -1], {"dtype": "int64", "_type": "Value"}, label="fine") == ["1", "-1"]


def test_rename_mends_merges_swaps_and_drops(tmp_path):
    path = table(tmp_path, [["배숑"], ["배송"], ["1.0"], ["2"], ["기타"], ["false"]])
    rename = {"배숑": "배송", "1": 2, "2": 1, "기타": None, "false": " 거짓 ", "환불 ": "반품"}
    card, documents, _ = prepared(tmp_path, path, rename=rename)
    assert [document["label"] for document in documents] == ["배송", "배송", "2", "1", None, "거짓"]
    assert [warning[:19] for warning in card["warnings"] if "`rename`" in warning] == [
        "`rename` names '환불'"
    ]
    assert [d["key"] for d in documents] == [d["key"] for d in prepared(tmp_path, path)[1]]
    with pytest.raises(MunseoError, match="only one new name"):
        entry(path, rename={"a": ["b", "c"]})
    with pytest.raises(MunseoError, match='Write "1" in quotes'):
        entry(path, rename={"a": "b", 1: "b"})


def test_rename_with_several_labels(tmp_path):
    path = table(tmp_path, [["a,b"], ["a,c"], ["c"]])
    assert labels(path, label_separator=",", rename={"a": "b", "c": None}) == ["b", "b", None]


def test_pasting_the_line_of_the_typo_warning_mends_the_typos(tmp_path):
    cells = [["배송"]] * 30 + [["no: #1"]] * 9 + [["배숑"], ["No: #1"], ["택배"], ["기타"]]
    path = table(tmp_path, cells)
    card = prepared(tmp_path, path, rename={"택배": "배숑", "기타": None})[0]
    assert card["label_typos"] == {"배숑": "배송", "No: #1": "no: #1"}
    [line] = [warning[warning.index("rename:") :] for warning in card["warnings"] if "rename:" in warning]
    card = prepared(tmp_path, path, **YAML(typ="safe").load(line))[0]
    assert set(card["classes"]) == {"배송", "no: #1"} and not card["label_typos"]


def test_a_typo_of_a_typo_is_mended_to_the_right_label():
    assert label_typos({"sports": 500, "sporst": 20, "sporsst": 1}) == {
        "sporst": "sports",
        "sporsst": "sports",
    }
