"""How prepare applies corrections."""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus.support import labelled, sentences, warned
from tests.review.support import Desk


def table(count=80, unlabelled=20):
    return labelled(count) + [[text, ""] for text in sentences(unlabelled, seed=1)]


def first(documents, **wanted):
    return next(key for key, row in documents.items() if wanted.items() <= row.items())


@settings(max_examples=15)
@given(st.sampled_from(["hash", "stratified"]), st.builds(random.Random, st.integers()))
def test_corrections_change_their_rows_labels_and_nothing_else(method, rng):
    with tempfile.TemporaryDirectory() as folder:
        rows = table()
        desk = Desk.of(Path(folder), rows, split=method)
        before = desk.prepare()
        chosen = {key: rng.choice(["c0", "c1", "new"]) for key in rng.sample(sorted(before), 30)}
        desk.decide(chosen)
        source = (desk.root / "set.csv").read_bytes()
        assert desk.prepare() == {
            k: {**row, "label": chosen.get(k, row["label"])} for k, row in before.items()
        }
        assert (desk.root / "set.csv").read_bytes() == source
        had = {key: before[key]["label"] for key in chosen}
        assert desk.prepared("reviewed.json") == {
            "labelled": sorted(key for key in chosen if not had[key]),
            "corrected": {key: label for key, label in had.items() if label not in (None, chosen[key])},
        }

        rows += labelled(30, seed=2)
        rng.shuffle(rows)
        desk.save(rows)
        grown = desk.prepare()
        assert {key: grown[key]["label"] for key in chosen} == chosen
        assert {grown[key]["split"] for key in chosen if not had[key]} <= {"train"}
        assert not desk.prepared("card.json")["corrections"]["not_applied"]


def test_the_card_counts_corrected_labels_and_a_skip_changes_nothing(tmp_path):
    desk = Desk.of(tmp_path, table())
    before = desk.prepare()
    card = desk.prepared("card.json")
    assert not (desk.workspace.prepared("set") / "reviewed.json").exists()
    desk.decide({first(before, label="c0"): None})
    assert desk.prepare() == before
    assert desk.prepared("card.json") == card
    desk.decide({first(before, label=None): "new", first(before, label="c1"): "c1"})
    desk.prepare()
    card = desk.prepared("card.json")
    assert card["classes"]["new"] == {"train": 1, "validation": 0, "test": 0}
    assert card["corrections"] == {"labelled": 1, "corrected": 0, "confirmed": 1, "not_applied": {}}


def test_a_later_change_in_the_source_stands_and_is_reported(tmp_path):
    rows = table()
    desk = Desk.of(tmp_path, rows)
    keys = list(desk.prepare())[:4]
    desk.decide(dict.fromkeys(keys, "new"))
    rows[0][1], rows[1][1], rows[2][1] = "c3", "new", ""
    del rows[3]
    desk.save(rows)
    after = desk.prepare()
    card = desk.prepared("card.json")
    assert [after[key]["label"] for key in keys[:3]] == ["c3", "new", "new"]
    assert {kind: len(found) for kind, found in card["corrections"]["not_applied"].items()} == {
        "changed": 1,
        "gone": 1,
    }
    assert warned(card, "(was 'c0', now 'c3', decided 'new')") and warned(card, keys[0])
    assert warned(card, "has been erased") and warned(card, keys[3])

    desk.decide({keys[0]: "new"})
    assert desk.prepare()[keys[0]]["label"] == "new"
    assert not warned(desk.prepared("card.json"), keys[0])


def test_queue_labels_that_are_copied_into_the_source_stay_out_of_test(tmp_path):
    rows = table(unlabelled=60)
    desk = Desk.of(tmp_path, rows, split="stratified")
    picked = [key for key, row in desk.prepare().items() if not row["label"]]
    desk.decide(dict.fromkeys(picked, "c0"))
    before = desk.prepare()
    desk.save([[text, label or "c0"] for text, label in rows])
    assert desk.prepare() == before
    assert desk.prepared("reviewed.json")["labelled"] == sorted(picked)


@pytest.mark.parametrize("split", ["part", "group:part"])
def test_a_row_that_belongs_with_a_test_row_never_gets_into_train(tmp_path, split):
    rows = [
        [*row, f"g{i}" if ":" in split else ["test", "train"][i % 5 > 0]]
        for i, row in enumerate(labelled(80))
    ]
    header = ("text", "label", "part")
    desk = Desk.of(tmp_path, rows, header, split=split)
    documents = desk.prepare()
    text, _, group = rows[documents[first(documents, split="test")]["row"] - 2]
    leak = ["another text of that customer", "", group] if ":" in split else [text + " ok", "", "train"]
    desk.save([*rows, leak], header)
    key = first(desk.prepare(), text=leak[0])
    assert desk.corrections_file().dataset.reviewed.near_held_out == [key]
    desk.decide({key: "c0"})
    assert desk.prepare()[key]["label"] is None
    assert warned(desk.prepared("card.json"), "would leak into train")


def test_a_copy_in_a_given_test_part_keeps_its_label(tmp_path):
    rows = [[*row, "train"] for row in labelled(40)]
    desk = Desk.of(tmp_path, [*rows, [*rows[0][:2], "test"]], ("text", "label", "split"))
    key = first(desk.prepare(), text=rows[0][0], row=2)
    desk.decide({key: "new"})
    assert [row["label"] for row in desk.prepare().values() if row["text"] == rows[0][0]] == ["new", "c0"]


def test_a_correction_follows_the_duplicate_that_is_kept(tmp_path):
    rows = [[f"T-{number}", *row] for number, row in enumerate(labelled(40))]
    rows.append(["T-copy", *rows[0][1:]])
    desk = Desk.of(tmp_path, rows, ("id", "text", "label"))
    desk.decide({first(desk.prepare(), id="T-0"): "new"})
    desk.save(rows[::-1], ("id", "text", "label"))
    assert [row["id"] for row in desk.prepare().values() if row["label"] == "new"] == ["T-copy"]


def test_one_decision_settles_conflicting_copies(tmp_path):
    rows = labelled(40)
    desk = Desk.of(tmp_path, [*rows, rows[0], [rows[0][0], "c1"]])
    desk.decide({first(desk.prepare(), text=rows[0][0]): "c2"})
    assert [row["label"] for row in desk.prepare().values() if row["text"] == rows[0][0]] == ["c2"] * 3
    assert desk.prepared("card.json")["conflicts"]["texts"] == 0


def test_corrections_follow_a_later_rename_but_not_twice(tmp_path):
    swap = {"c0": "c1", "c1": "c0"}
    desk = Desk.of(tmp_path, table(), rename=swap)
    documents = desk.prepare()
    keys = [first(documents, label=label) for label in ("c0", "c2", "c3")]
    desk.decide(dict(zip(keys, ["c1", "c3", "c2"], strict=True)))
    desk.configure(rename={**swap, "c2": "two"})
    after = desk.prepare()
    assert [after[key]["label"] for key in keys] == ["c1", "c3", "two"]
    assert not desk.prepared("card.json")["corrections"]["not_applied"]


def test_several_labels_need_a_multi_label_data_set(tmp_path):
    desk = Desk.of(tmp_path, table())
    key = first(desk.prepare(), label="c0")
    desk.decide({key: "c0\nc1"})
    assert desk.lines()[0]["label"] == ["c0", "c1"]
    assert desk.prepare()[key]["label"] == "c0"
    assert warned(desk.prepared("card.json"), "label_separator")
    desk.configure(label_separator="|")
    assert desk.prepare()[key]["label"] == "c0\nc1"


def test_writers_side_by_side_lose_nothing(tmp_path):
    desk = Desk.of(tmp_path, table())
    keys = list(desk.prepare())[:16]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: desk.decide({key: "c0"}), keys))
    assert desk.decided() == dict.fromkeys(keys, "c0")
    assert [path.name for path in (tmp_path / "corrections").iterdir()] == ["set.jsonl"]
