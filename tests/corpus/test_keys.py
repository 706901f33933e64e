import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus.support import as_csv, labelled, prepared, save, sentences


def documents(folder, header, rows, **keys):
    found = prepared(folder, save(folder / "a.csv", [header, *rows]), **keys)[1]
    assert len({document["key"] for document in found}) == len(found)
    return found


def keys_by_row(folder, header, rows, **keys):
    found = documents(folder, header, rows, duplicates="keep", **keys)
    return [document["key"] for document in found]


@settings(max_examples=25)
@given(
    data=st.data(),
    ids=st.sampled_from(["none", "row numbers", "codes", "numbers"]),
    names=st.sampled_from([["제목", "내용"], ["Q", "A"]]),
)
def test_keys_survive_what_happens_to_a_spreadsheet(tmp_path_factory, data, ids, names):
    folder = tmp_path_factory.mktemp("keys")
    subjects = sentences(12, words=3, seed=1)
    bodies = [f"<b>{text}</b> ㅋㅋㅋㅋㅋ" for text in sentences(3)] * 4  # rows share their longest cell

    def keys(order, labels, notes, **options):
        def id_of(place, row):
            return {"none": "", "row numbers": place + 1, "codes": f"Q-{row}", "numbers": 500 + 7 * row}[ids]

        header = ["id", *names, "label", *notes[:1]]
        rows = [
            [id_of(place, row), subjects[row], bodies[row], labels[row], *notes[1 + row : 2 + row]]
            for place, row in enumerate(order)
        ]
        return dict(zip(order, keys_by_row(folder, header, rows, **options), strict=True))

    labels = st.lists(st.sampled_from(["a", "b", "a very long label " * 9]), min_size=12, max_size=12)
    before = keys(range(data.draw(st.integers(1, 12))), data.draw(labels), [], text=names[1], label="label")
    after = keys(
        data.draw(st.permutations(range(12))),
        data.draw(labels),
        data.draw(st.sampled_from([[], ["memo", *sentences(12, words=2, seed=2)]])),
        text=data.draw(st.sampled_from([names, names[0], names[1]])),
        label="label",
        clean={"html": False, "repeats": 2},
    )
    assert before.items() <= after.items()
    assert all(re.fullmatch(r"k[0-9a-f]{16}", key) for key in after.values())


def test_a_long_new_column_and_another_way_of_saving_keep_the_keys(tmp_path):
    rows = [["주소가 틀렸어요\n바꿔 주세요", "배송"], ["환불", "환불"]]
    before = keys_by_row(tmp_path, ["내용", "유형"], rows)
    table = [["답변", "유형", "내용"], *[[sentences(1)[0], *row[::-1]] for row in rows]]
    again = unicodedata.normalize("NFD", as_csv(table).replace("요\n", "요\r\n"))
    found = prepared(tmp_path, save(tmp_path / "new.csv", again, "utf-16"), text="내용")[1]
    assert [document["key"] for document in found] == before


@pytest.mark.parametrize(("ids", "real"), [(["A-1", "A-2"], True), ([1001, 1002], True), ([2, 1], False)])
def test_only_a_real_id_carries_a_key_over_an_edit_of_the_text(tmp_path, ids, real):
    def keys(texts):
        return keys_by_row(tmp_path, ["id", "text"], list(zip(ids, texts, strict=True)))

    assert (keys(["one thing", "another"]) == keys(["one thing, edited", "another"])) == real


def test_copies_are_numbered_the_same_in_any_order(tmp_path):
    rows = [["same", "a"], ["same", "b"], ["same", ""], ["twice", "a"], ["twice", "a"], *labelled(3)]

    def keyed(rows):
        found = documents(tmp_path, ["text", "label"], rows, split={"seed": 1})
        return {document["key"]: (document["text"], document["label"]) for document in found}

    keys = keyed(rows)
    assert keys == keyed(rows[::-1])
    assert sorted(key[17:] for key, (text, _) in keys.items() if text == "twice") == [""]
    assert len({key[:17] for key, (text, _) in keys.items() if text == "same"}) == 1


def test_a_new_copy_does_not_take_the_key_of_a_labelled_row(tmp_path):
    header = ["text", "label", "date"]
    [key] = keys_by_row(tmp_path, header, [["same", "a", "2024-01-09"]])
    rows = [*[["same", "", f"2024-01-0{day}"] for day in range(1, 6)], ["same", "a", "2024-01-09"]]
    assert keys_by_row(tmp_path, header, rows)[-1] == key


def test_different_rows_with_one_id_or_one_main_text_never_swap_keys(tmp_path):
    def keys(*files):
        for number, rows in enumerate(files):
            save(tmp_path / f"{number}.csv", [["id", "text", "ask"], *rows])
        sources = [f"{number}.csv" for number in range(len(files))]
        found = prepared(tmp_path, sources, text=["text", "ask"], label="none")[1]
        return {document["text"]: document["key"] for document in found}

    january = [["Q-1", "one", ""], ["Q-2", "two", ""], ["", "passage", "who"]]
    february = [["Q-1", "other", ""], ["Q-2", "two", ""], ["", "passage", "when"]]
    both = keys(january, february)
    assert both == keys(february, january) and len(set(both.values())) == 5
    assert set(keys(january).items()) & set(both.items()) == {("two", both["two"])}
    assert set(keys(january).values()) & set(both.values()) == {both["two"]}


def test_moving_a_file_to_another_class_folder_keeps_its_key(tmp_path):
    def keys(folder, **options):
        return {document["key"] for document in prepared(tmp_path, folder, **options)[1]}

    for name in ("old/a/1.txt", "old/b/2.txt", "new/b/1.txt", "new/a/2.txt"):
        save(tmp_path / name, f"Title\nthe text of {name[-5:]}")
    assert keys("old") == keys("new") == keys("new", title="first-line")


def test_documents_know_their_file_and_row_and_the_card_its_text_columns(tmp_path):
    save(
        tmp_path / "set" / "a.csv",
        [["note"], ["제목", "내용", "유형"], ["머리", "몸 글", "가"], ["만", "", "나"]],
    )
    card, found, _ = prepared(tmp_path, tmp_path / "set", text=["제목", "내용"], title="제목")
    assert [(d["file"], d["row"], d["text"], d["body"]) for d in found] == [
        ("set/a.csv", 3, "머리\n몸 글", "몸 글"),
        ("set/a.csv", 4, "만", ""),
    ]
    assert card["text_columns"] == ["제목", "내용"]
    card, found, _ = prepared(tmp_path, save(tmp_path / "a.txt", "one line\nand another"))
    assert card["text_columns"] == [] and found[0]["body"] is None


def sided_rows():
    rows = [[f"Q{number % 35}" if number % 9 else "", *row] for number, row in enumerate(labelled(40))]
    return [["id", "text", "label"], *rows, rows[3], ["x", rows[4][1], "c1"], ["y", "no label", ""]]


@pytest.mark.parametrize("split", ["hash", "stratified"])
def test_ids_and_sides_are_those_of_the_first_release(tmp_path, split):
    found = prepared(tmp_path, save(tmp_path / "a.csv", sided_rows()), split=split)[1]
    assert " ".join(document["id"] for document in found) == RECORDED["ids"]
    assert "".join(document["split"][1] for document in found) == RECORDED[split]


# From commit 20e5067. A side is the second letter of its name.
RECORDED = {
    "ids": "1 Q1 Q2 Q3 Q4 Q5 Q6 Q7 Q8 10 Q10 Q11 Q12 Q13 Q14 Q15 Q16 Q17 19 Q19 Q20 Q21 Q22 "
    "Q23 Q24 Q25 Q26 28 Q28 Q29 Q30 Q31 Q32 Q33 Q34 Q0 37 Q2#2 Q3#2 Q4#2 x y",
    "hash": "rrrrrrrrrerrrrrrrrrrarrrareararrrrrrrreerr",
    "stratified": "rrrrrrrrrerrrrrrrrrrerrraraararrrrrrrreerr",
}
