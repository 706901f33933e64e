"""Held-out scores and promotion on groups, near-copies, rare classes and broken text, under the real stages."""

import random

import numpy as np
import pyarrow.parquet as pq
import pytest

import pipeline
from tests import toy
from tests.promotion.exports import export, rewritten
from tests.promotion.test_texts import FAULTS, FIRST, GROWN

HEADER = ("text", "label")
LINEAR = {"model": "linear", "features": "none", "c": 0.5, "naive_bayes": False, "promote": False}


def articles(count, seed):
    """Four rows of each article share words that no other article has."""
    rng, rows = random.Random(seed), []
    for article, (_, label) in enumerate(export(count, seed)):
        names = " ".join("".join(rng.choices("qwxyzj", k=7)) for _ in range(3))
        own = [text for text, truth in export(60, f"{seed} {article}") if truth == label][:4]
        rows += [(f"{text[:34]} {names}", label, f"{seed}-{article}") for text in own]
    return rows


def with_rare_classes(count, seed):
    """A quarter of the rows look like a common class, and have a class of their own."""
    return [
        (text, label if row % 4 else f"{seed}-{row}") for row, (text, label) in enumerate(export(count, seed))
    ]


def use_only(project, datasets, models, ensembles=None):
    with project.params() as params:
        params.update(datasets=datasets, embeddings={}, models=models, ensembles=ensembles or {})


def test_held_out_scores_are_true_of_new_text(project):
    plain = export(300, 3)
    polite = rewritten(plain[:200], lambda text, _: f"hi {text} thank you very much")
    toy.write_csv(project.root / "groups.csv", articles(120, 1), (*HEADER, "article"))
    toy.write_csv(project.root / "copies.csv", plain + polite, HEADER)
    toy.write_csv(project.root / "tail.csv", with_rare_classes(320, 4), HEADER)
    toy.write_csv(project.root / "validation.csv", [*export(40, 5), ("unheard of", "unseen")], HEADER)
    datasets = {
        "groups": {"source": "groups.csv", "text": "text", "label": "label", "split": "group:article"},
        "copies": {"source": {"train": "copies.csv", "validation": "validation.csv"}},
        "tail": {"source": "tail.csv"},
    }
    models = {f"{name}-linear": {**LINEAR, "dataset": name} for name in datasets}
    models["copies-best"] = {
        "model": "best",
        "dataset": "copies",
        "features": "none",
        "encoder": "none",
        "promote": False,
    }
    ensemble = {"members": ["copies-best", "copies-linear"], "promote": False}
    use_only(project, datasets, models, {"copies-both": ensemble})
    project.run_stages()

    stored = pq.read_table(project.root / "data/prepared/groups/documents.parquet").to_pydict()
    assert len(set(zip(stored["group"], stored["fold"], stored["split"], strict=True))) == 120
    new_rows = {"groups": articles(250, 2), "copies": export(1000, 6), "tail": with_rare_classes(1000, 7)}
    for name in ("groups-linear", "copies-linear", "copies-both", "tail-linear"):
        model, new = pipeline.load(project.root / "models" / name), new_rows[name.split("-")[0]]
        answers = model.predict([row[0] for row in new], precision=0.7)
        right = np.array([answer["label"] == row[1] for answer, row in zip(answers, new, strict=True)])
        assert model.held_out_answers.correct().mean() == pytest.approx(right.mean(), abs=0.07), name
        accepted = np.array([not answer["needs_review"] for answer in answers])
        assert right[accepted].sum() >= 0.7 * accepted.sum(), name
    # A quarter of the tail's answers must be wrong.
    assert max(answer["confidence"] for answer in answers) < 0.9


def test_broken_text_with_ids_is_held_and_its_repair_is_promoted(project):
    def write_with_ids(name, rows):
        table = [(f"T{1000 + row}", *cells) for row, cells in enumerate(rows)]
        toy.write_csv(project.root / name, table, ("id", *HEADER))

    def night(rows):
        write_with_ids("tickets.csv", rows)
        project.run_stages()
        return project.json("reports/models/tickets/promotion.json")

    model = {**LINEAR, "dataset": "data", "promote": True}
    use_only(project, {"data": {"source": "tickets.csv"}}, {"tickets": model})
    night(FIRST)
    garbled = night(rewritten(GROWN, FAULTS["garbled"]))
    assert (garbled["champion"], "look garbled" in garbled["guards"][0]) == (1, True)
    assert garbled["diff"]["texts_changed"] > 300

    project.run("munseo", "promote", "tickets@2")
    repaired = night(GROWN)
    assert (repaired["champion"], repaired["guards"]) == (3, [])

    write_with_ids("test.csv", export(30, 8))
    with project.params() as params:
        params["datasets"]["data"]["source"] = {"train": "tickets.csv", "test": "test.csv"}
    with_test = night(GROWN)
    assert (with_test["diff"]["rows_added"], with_test["diff"]["rows_relabelled"], with_test["guards"]) == (
        30,
        0,
        [],
    )
