import json

import pytest

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.cli import options
from pipeline.corpus.guess import look
from tests.corpus.support import entry, pairs, prepared, save, sentences

# A dialogue: the customer's turns have an intent, and the shop's have none.
TURNS = [
    [
        text,
        "고객" if n % 2 else "점원",
        ["카페", "의류", "학원"][n % 3],
        f"의도{n % 8 // 4}" if n % 2 else "",
        n % 4,
    ]
    for n, text in enumerate(sentences(48))
]


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "a.csv", [["문장", "화자", "카테고리", "인텐트", "차례"], *TURNS])


@pytest.mark.parametrize(
    ("where", "keeps"),
    [
        ({"화자": "고객"}, lambda row: row[1] == "고객"),
        ({"화자": " 고객", "카테고리": ["카페", "의류"]}, lambda row: row[1] == "고객" and row[2] != "학원"),
        ({"차례": [1.0, "2"]}, lambda row: row[4] in (1, 2)),
        ({"인텐트": None}, lambda row: not row[3]),
    ],
)
def test_where_keeps_the_rows_with_these_values(path, where, keeps):
    assert [text for text, _ in pairs(path, where=where)] == [row[0] for row in TURNS if keeps(row)]


def test_filtered_rows_are_counted_and_are_not_rejects(path):
    card, documents, rejects = prepared(path.parent, path, where={"화자": "고객"}, label="인텐트")
    assert (card["counts"]["rows"], card["counts"]["filtered"], rejects) == (48, 24, [])
    assert [document["row"] for document in documents] == list(range(3, 50, 2))
    everything = prepared(path.parent, path, label="인텐트")[1]
    assert {document["key"] for document in documents} <= {document["key"] for document in everything}


def test_a_column_that_is_held_to_one_value_or_is_context_is_not_the_label(path):
    labels = {label for _, label in pairs(path, where={"화자": "고객", "카테고리": "카페"}, context="차례")}
    assert labels == {"의도0", "의도1"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"where": {"화자": ["고객", "손님"]}},
            r"'손님' in the column '화자'.* '점원' \(24\), '고객' \(24\)",
        ),
        ({"where": {"화자": "손님"}}, "Its values are '점원'"),
        ({"where": {"발화자": "고객"}}, "no column '발화자' for `where`. Did you mean '화자'"),
        ({"where": {"화자": "고객", "차례": 0}}, "no (documents|rows that `where` keeps)"),
        ({"where": {"화자": []}}, "needs a value"),
        ({"context": "메모"}, "no column '메모' for `context`"),
    ],
)
def test_what_matches_nothing_is_an_error(path, keys, message):
    with pytest.raises(MunseoError, match=message):
        prepared(path.parent, path, **keys)
    with pytest.raises(MunseoError, match=message):
        look(entry(path, **keys), Locator(path.parent, path.parent))


def test_init_finds_a_value_that_first_comes_late(tmp_path):
    lines = [json.dumps({"text": "some words", "shop": [shop]}) for shop in ["a"] * 1500 + ["b"]]
    path = save(tmp_path / "a.jsonl", "\n".join(lines))
    assert (
        look(entry(path, where={"shop": ["a", "b"]}), Locator(tmp_path, tmp_path)).guesses["text"] == "text"
    )


def test_the_option_may_be_repeated():
    assert options.where(["a=1", "b=x=y", "a=2", "c="]) == {"where": {"a": ["1", "2"], "b": "x=y", "c": ""}}
    with pytest.raises(MunseoError, match="COLUMN=VALUE"):
        options.where(["a"])
