from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.corpus.dates import parse_dates
from pipeline.corpus.duplicates import bare, signatures
from pipeline.corpus.prepare import prepare
from pipeline.corpus.typos import similar_labels
from tests.corpus.support import entry, labelled, prepared, save, sentences, warned


def run(folder, rows, extra=(), **keys):
    return prepared(folder, save(folder / "a.csv", [["text", "label", *extra], *rows]), **keys)


def sides(documents):
    return {document["text"]: document["split"] for document in documents}


def test_hash_split_has_its_shares_and_is_stable_as_rows_are_added(tmp_path):
    rows = labelled(3000)
    card, after, _ = run(tmp_path, rows)
    assert all(250 < card["counts"][part] < 350 for part in ("validation", "test"))
    assert sides(run(tmp_path, rows[1000:2000][::-1])[1]).items() <= sides(after).items()
    assert sides(run(tmp_path, rows, split={"seed": 1})[1]) != sides(after)


@given(st.integers(6, 30), st.integers(0, 99), st.sampled_from(["hash", "stratified"]))
def test_small_sets_get_every_part_and_every_class_in_train(tmp_path_factory, size, seed, method):
    rows = [*labelled(size, 3, seed=seed), ["the only one", "rare"]]
    card, _, _ = run(tmp_path_factory.mktemp("small"), rows, split=method)
    assert card["counts"]["validation"] and card["counts"]["test"]
    assert all(parts["train"] for parts in card["classes"].values())
    assert warned(card, "single example: 'rare'")


def test_a_column_of_unique_labels_is_reported(tmp_path):
    card, _, _ = run(tmp_path, labelled(300, 300))
    assert card["counts"]["train"] == 300 and warned(card, "right column") and warned(card, "too few")


def test_stratified_is_exact(tmp_path):
    rows = [[text, "big" if n < 200 else "small"] for n, text in enumerate(sentences(230))]
    assert run(tmp_path, rows, split="stratified")[0]["classes"] == {
        "big": {"train": 160, "validation": 20, "test": 20},
        "small": {"train": 24, "validation": 3, "test": 3},
    }


@pytest.mark.parametrize("split", ["hash", "stratified", "date", "group:user"])
def test_copies_and_near_copies_stay_together(tmp_path, split):
    texts = sentences(150, words=50)
    families = [[text, text.upper() + "!", text + " thanks"] for text in texts]
    flat = [text for version in zip(*families, strict=True) for text in version]
    rows = [[text, f"c{n % 2}", date(2024, 1, 1) + timedelta(n), n] for n, text in enumerate(flat)]
    card, documents, _ = run(tmp_path, rows, ["date", "user"], split=split)
    side = sides(documents)
    assert all(len({side[text] for text in family}) == 1 for family in families)
    assert card["duplicates"] == {"dropped": 0, "copies": 150, "near_copies": 150}
    assert card["counts"]["test"] > 15


def test_minhash_estimates_jaccard():
    words = sentences(1, words=400)[0].split()
    texts = [bare(" ".join(words[shift : shift + 200])) for shift in range(0, 200, 10)]
    pieces = [{text[at : at + 5] for at in range(len(text) - 4)} for text in texts]
    sketches = signatures(texts)
    for other, sketch in zip(pieces, sketches, strict=True):
        jaccard = len(pieces[0] & other) / len(pieces[0] | other)
        assert (sketch == sketches[0]).mean() == pytest.approx(jaccard, abs=0.17)
    assert (signatures(texts[3:4]) == sketches[3]).all()


def test_a_template_does_not_swallow_the_split(tmp_path):
    template = sentences(1, words=40)[0]
    card, _, _ = run(tmp_path, [[f"{template} {n}", f"c{n % 2}"] for n in range(300)])
    assert card["counts"]["test"] > 15 and warned(card, "template")


def test_groups_stay_together(tmp_path):
    rows = [[*row, f"u{n % 60}"] for n, row in enumerate(labelled(300))]
    side = sides(run(tmp_path, rows, ["user"], split="group:user")[1])
    assert len({(user, side[text]) for text, _, user in rows}) == 60
    assert len(set(side.values())) == 3


def test_date_split_holds_out_the_newest(tmp_path):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(100)]
    rows = [[*row, f"{d.year}. {d.month}. {d.day}."] for row, d in zip(labelled(100), days, strict=True)]
    _, documents, rejects = run(
        tmp_path, [*rows[::-1], ["no date here", "c0", "미정"]], ["접수일자"], split="date"
    )
    assert [d["split"] for d in documents] == ["test"] * 10 + ["validation"] * 10 + ["train"] * 80
    assert [(r["row"], r["reason"]) for r in rejects] == [("102", "no readable date")]


def test_date_spellings():
    def at(*time):
        return datetime(2024, 3, 15, *time, tzinfo=UTC).timestamp()

    days = [
        "2024-03-15",
        "2024/3/15",
        "2024.03.15.",
        "20240315",
        "2024년 3월 15일 (금)",
        "24년 3월 15일",
        "45366",
    ]
    days += ["15/03/2024", "15-Mar-24", "March 15, 2024", "1710460800", "1710460800000", "24. 3. 15."]
    assert parse_dates(days, None) == [at()] * len(days)
    times = [
        "2024-03-15 오후 2:30",
        "2024년 3월 15일 14시 30분",
        "3/15/2024 2:30 PM",
        "2024-03-15T23:30+09:00",
    ]
    times += ["Fri, 15 Mar 2024 23:30:00 KST", "20240315143000"]
    assert parse_dates(times, None) == [at(14, 30)] * len(times)
    assert parse_dates(["", "soon", "7", "March 5", "2024-13-45"], None) == [None] * 5
    with pytest.raises(MunseoError, match="day_first"):
        parse_dates(["01/02/2024"], None)
    assert parse_dates(["01/02/2024"], True) == parse_dates(["2024-02-01"], True)


def test_a_given_test_set_stays_whole_and_leakage_is_reported(tmp_path):
    train = labelled(200, words=50)
    test = [train[0], train[0], [train[1][0] + " ok", "c1"], ["new words", "unseen"], ["", "c0"]]
    for name, rows in (("a.csv", train), ("b.csv", test)):
        save(tmp_path / name, [["text", "label"], *rows])
    card, documents, rejects = prepared(tmp_path, {"train": "a.csv", "test": "b.csv"})
    assert [[d["text"], d["label"]] for d in documents if d["split"] == "test"] == test[:4]
    assert [(r["file"], r["row"], r["reason"]) for r in rejects] == [("b.csv", "6", "empty text")]
    assert 10 < card["counts"]["validation"] < 30
    assert card["leakage"]["test"] == {"exact": 2, "near": 1}
    assert warned(card, "also occur in the training data") and warned(card, "can't be learnt: 'unseen'")


def test_spellings_of_split_names(tmp_path):
    names = ["Train", " TRAINING ", "학습", "dev", "val", "검증", "Test", "테스트", "later"]
    _, documents, rejects = run(
        tmp_path, [[*r, n] for r, n in zip(labelled(9), names, strict=True)], ["split"]
    )
    assert [d["split"] for d in documents] == ["train"] * 3 + ["validation"] * 3 + ["test"] * 2
    assert [r["row"] for r in rejects] == ["10"]


def test_duplicates_are_dropped_but_votes_are_kept(tmp_path):
    rows = [*labelled(20), *[["=same", "c0"]] * 3, *[["최고", "c0"]] * 3, ["최고", "c1"]]
    card, documents, rejects = run(tmp_path, rows)
    assert Counter(d["text"] for d in documents).most_common(2)[0] == ("최고", 4)
    assert [(r["row"], r["content"]) for r in rejects] == [("23", "'=same | c0"), ("24", "'=same | c0")]
    assert card["conflicts"] == {"texts": 1, "examples": [{"text": "최고", "labels": {"c0": 3, "c1": 1}}]}
    assert run(tmp_path, rows, duplicates="keep")[2] == []


def test_unlabelled_rows_are_train_unless_they_copy_held_out_text(tmp_path):
    rows = labelled(100)
    _, documents, rejects = run(tmp_path, rows + [[text, ""] for text, _ in rows])
    assert {d["split"] for d in documents if d["label"] is None} == {"train"}
    assert {r["content"] for r in rejects} == {d["text"] for d in documents if d["split"] != "train"}


def test_titles_alone_are_split_and_bare_text_is_all_train(tmp_path):
    rows = [[text, "", text[:11]] for text in sentences(60)]
    card, _, _ = run(tmp_path, rows, ["title"])
    assert card["has_titles"] and card["counts"]["test"] and not card["classes"]
    card, _, _ = run(tmp_path, rows, ["title"], title="none")
    assert not card["has_titles"] and card["counts"]["train"] == 60


def test_a_crawl_with_no_labels_or_no_rows(tmp_path):
    schema = pa.schema(dict.fromkeys(["id", "title", "text", "label", "date", "section", "url"], pa.string()))
    rows = [{"id": "a", "title": text[:11], "text": text, "section": "news"} for text in sentences(30)]
    rows[-1]["id"] = "a#2"
    pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / "full.parquet")
    pq.write_table(schema.empty_table(), tmp_path / "empty.parquet")
    card, documents, _ = prepared(tmp_path, ["empty.parquet", "full.parquet"])
    assert not card["classes"] and [d["id"] for d in documents[:2]] == ["a", "a#3"]
    with pytest.raises(MunseoError, match=r"no documents in empty\.parquet"):
        prepared(tmp_path, "empty.parquet")


def test_output_is_the_same_wherever_the_data_lies(tmp_path):
    outputs = []
    for place in ("here", "there"):
        path = save(tmp_path / place / "a.csv", [["text", "label"], *labelled(50), ["", "c0"]])
        (folder := tmp_path / place / "out").mkdir()
        prepare(entry(path), Locator(tmp_path, tmp_path), folder)
        outputs.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert outputs[0] == outputs[1]
    assert set(outputs[0]) == {"card.json", "documents.parquet", "rejects.csv"}
    assert pq.read_schema(folder / "documents.parquet").metadata[b"format"] == b"2"


def test_similar_labels():
    sizes = {"배송": 90, "배숑": 2, "교환 반품": 40, "교환반품": 30, "sports": 80, "sprots": 1, "환불": 50}
    sizes |= {"level1": 99, "level2": 3, "1": 50, "-1": 5, "C++": 9, "C#": 9}
    assert sorted(similar_labels(sizes)) == [
        ["sports", "sprots"],
        ["교환 반품", "교환반품"],
        ["배송", "배숑"],
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"split": "group"}, "needs its column"),
        ({"split": "given"}, "no split of its own"),
        ({"split": "date"}, "date:COLUMN"),
        ({"split": "stratifed"}, "Did you mean 'stratified'"),
        ({"split": {"test": 0.6, "validation": 0.4}}, "nothing for train"),
        ({"encoding": "korean-ish"}, "unknown encoding"),
        ({"separator": "::"}, "one character"),
    ],
)
def test_mistaken_settings(tmp_path, keys, message):
    with pytest.raises(MunseoError, match=message):
        run(tmp_path, labelled(9), **keys)


def test_several_labels_in_a_cell(tmp_path):
    cells = ["배송|환불", " 환불 | 배송|", "배송", "환불", "1.0|배송"]
    path = save(tmp_path / "a.csv", [["text", "label"], *zip(sentences(100), cells * 20, strict=True)])
    assert 'set `label_separator: "|"`' in " ".join(prepared(tmp_path, path)[0]["warnings"])
    card, documents, _ = prepared(tmp_path, path, label_separator="|", split="stratified")
    assert [document["label"] for document in documents[:5]] == [
        "배송\n환불",
        "배송\n환불",
        "배송",
        "환불",
        "1\n배송",
    ]
    assert {label: sum(parts.values()) for label, parts in card["classes"].items()} == {
        "1": 20,
        "배송": 80,
        "환불": 60,
    }
    assert card["classes"]["1"] == {"train": 16, "validation": 2, "test": 2}

    listed = save(
        tmp_path / "a.jsonl", '{"text": "a b", "label": ["y", "x"]}\n{"text": "c d", "label": ["x"]}'
    )
    assert [d["label"] for d in prepared(tmp_path, listed, label_separator=",")[1]] == ["x\ny", "x"]


def test_labelled_and_unlabelled_documents_are_counted_apart(tmp_path, caplog):
    caplog.set_level("INFO", "munseo")
    rows = labelled(100) + [[text, ""] for text in sentences(7, seed=1)]
    counts = run(tmp_path, rows, split={"method": "stratified", "test": 0.2, "validation": 0.2})[0]["counts"]
    assert [counts[f"labelled{part}"] for part in ("", "_train", "_validation", "_test")] == [100, 60, 20, 20]
    assert [counts[f"unlabelled{part}"] for part in ("", "_train", "_validation", "_test")] == [7, 7, 0, 0]
    assert "67 train (60 labelled, 7 unlabelled), 20 validation" in caplog.text
