"""Exports whose text is broken, with and without ids, and their repair."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.promotion.diff import diff_rows
from pipeline.promotion.matching import UNMATCHED, match_rows
from pipeline.runtime.record import DataRows
from pipeline.text.garbled import looks_garbled
from tests.promotion.exports import challenge, contender, export, rewritten

HANGUL = str.maketrans("bcdfghklmnprstvaeiou", "바차다파가하카라마나퍼러사타버아에이오우")
FIRST = rewritten(export(400), lambda text, _: text.translate(HANGUL))
GROWN = FIRST + rewritten(export(150, 1), lambda text, _: text.translate(HANGUL))
FAULTS = {
    "garbled": lambda text, _: text.encode().decode("latin-1"),
    "truncated": lambda text, _: " ".join(text.split()[:3]),
    "memo": lambda text, label: f"{label} {text[-8:]}{text[:5]}",
    "label appended": lambda text, label: f"{text} {label}",
    "read as CP949": lambda text, _: text.encode().decode("cp949", "ignore"),
}


@pytest.fixture(scope="module", params=[True, False], ids=["ids", "no ids"])
def models(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    exports = {"first": FIRST, "grown": GROWN} | {name: rewritten(GROWN, FAULTS[name]) for name in FAULTS}
    return {name: contender(folder / name, rows, ids=request.param) for name, rows in exports.items()}


@pytest.mark.parametrize("fault", FAULTS)
def test_broken_text_holds_the_champion(models, fault):
    decision = challenge(models[fault], models["first"])
    assert not decision.promoted
    assert "texts" in decision.guards[0]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_champion_that_learned_from_broken_text_loses_to_the_repaired_export(models, fault):
    decision = challenge(models["grown"], models[fault], earlier_texts=lambda: models["first"].hashes)
    assert (decision.promoted, decision.guards) == (True, [])


@pytest.mark.parametrize("fault", FAULTS)
def test_broken_text_is_held_though_an_earlier_champion_had_it(models, fault):
    assert challenge(models[fault], models["grown"], earlier_texts=lambda: models[fault].hashes).guards


@pytest.mark.parametrize("fault", ["garbled", "memo"])
def test_a_first_champion_that_fails_on_the_repaired_export_loses(models, fault):
    assert challenge(models["grown"], models[fault]).promoted


def test_an_export_that_numbers_its_rows_anew_changes_no_text(tmp_path):
    champion = contender(tmp_path / "first", FIRST, ids=True)
    decision = challenge(contender(tmp_path / "window", GROWN[150:], ids=True), champion)
    assert (decision.guards, decision.diff["texts_changed"]) == ([], 0)


def test_a_few_edited_texts_are_counted_and_give_the_champion_no_advantage(tmp_path):
    champion = contender(tmp_path / "first", FIRST, ids=True)
    edited = rewritten(FIRST[:60], lambda text, _: f"{text} 수정") + FIRST[60:]
    challenger = contender(tmp_path / "edited", edited, ids=True)
    decision = challenge(challenger, champion)
    assert (decision.guards, decision.diff["texts_changed"]) == ([], 60)
    assert "Texts changed: 60." in decision.changes
    today = type(champion)(champion.model, challenger.documents, challenger.texts)
    predictions = today.predictions(champion.model.model.labels, {}, np.arange(400))
    assert len(predictions) == 400
    assert predictions.score() <= champion.record().score() + 0.005


def test_garbled_new_rows_hold_the_champion_and_a_rolling_window_does_not(tmp_path):
    champion = contender(tmp_path / "first", FIRST)
    garbled = FIRST + rewritten(GROWN[400:440], FAULTS["garbled"])
    assert (
        "40 new or changed texts look garbled"
        in challenge(contender(tmp_path / "a", garbled), champion).reason
    )
    assert challenge(contender(tmp_path / "b", GROWN[150:]), champion).guards == []


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_hangul_read_as_latin_looks_garbled_and_accents_do_not(encoding):
    assert looks_garbled("배송이 너무 늦어요".encode(encoding).decode("latin-1"))
    assert not any(map(looks_garbled, ["배송이 너무 늦어요 ㅠㅠ", "a café in São Paulo", ""]))


def data_rows(rows):
    keys, hashes, labels, parts = map(list, zip(*rows, strict=True))
    return DataRows(keys, np.array(hashes, np.uint64), labels, parts, np.array(parts) == "train")


ROWS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from("ab")), min_size=1, max_size=8)


@given(ROWS, ROWS)
def test_adding_a_test_file_relabels_nothing_whatever_its_texts_and_ids(kept, added):
    """Ids that both files use give their rows other keys."""
    before = data_rows([(f"k{i}", text, label, "train") for i, (text, label) in enumerate(kept)])
    test = [(f"k{i}", text, label, "test") for i, (text, label) in enumerate(added)]
    now = data_rows(test + [(f"new{i}", text, label, "train") for i, (text, label) in enumerate(kept)])
    diff = diff_rows(now, before, labelled=True)
    assert (diff.added, diff.removed, diff.relabelled) == (len(added), 0, 0)
    assert sorted(set(match_rows(now, before).tolist()) - {UNMATCHED}) == list(range(len(kept)))


def test_edited_rows_keep_their_ids_though_their_class_is_renamed():
    before = data_rows([(f"k{row}", row, "abc"[row % 3], "train") for row in range(60)])
    now = data_rows([(f"k{row}", 100 + row, "aaz"[row % 3], "train") for row in range(60)])
    diff = diff_rows(now, before, labelled=True)
    assert (diff.added, diff.relabelled, diff.merged) == (0, 0, {"b": "a", "c": "z"})
