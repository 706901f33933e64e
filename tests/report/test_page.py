"""The report, from a real run's results."""

import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.manifold import TSNE, trustworthiness

import pipeline
from pipeline.base.files import read_json, write_json
from pipeline.report.findings import automation, automation_text, more_labels_text
from pipeline.report.page import render_report
from pipeline.report.projection import flatten
from pipeline.report.results import gather, summarize
from pipeline.report.terminal import print_results


@pytest.fixture
def reports(reproduced, tmp_path):
    return shutil.copytree(reproduced.root / "reports", tmp_path / "reports")


@pytest.fixture
def entries(reproduced):
    return reproduced.json("data/checked/report.json")


def change(reports, name, **fields):
    path = reports / "models" / name / "details" / "result.json"
    write_json(path, {**read_json(path), **fields})


def test_held_out_scores_stand_apart_from_test_scores(reproduced, capsys):
    summary = reproduced.json("reports/summary.json")
    counts = reproduced.json("data/prepared/toy/card.json")["counts"]
    linear, han = (next(e for e in summary if e["model"] == kind) for kind in ("linear", "han"))
    assert (linear["held_out"]["method"], han["held_out"]["method"]) == ("out-of-fold", "validation")
    assert linear["held_out"]["rows"] == counts["train"] + counts["validation"]
    assert han["held_out"]["rows"] == linear["common_rows"]["rows"] == counts["validation"]
    assert summary[1]["versus_first"]["rows"] == counts["validation"]
    assert linear["counts"] == {"labelled": counts["documents"], "unlabelled": 0}
    print_results(summary)
    assert f"munseo predict {summary[0]['name']}@champion FILE" in capsys.readouterr().out


def test_the_check_on_test_is_what_predicting_gives(reproduced, reports, entries):
    results = gather(reports, {**entries, "precisions": {"toy-linear": 0.9}})
    found = next(model["automation"] for model in results["models"] if model["name"] == "toy-linear")
    rows = pq.read_table(reproduced.root / "data/prepared/toy/documents.parquet").to_pylist()
    texts = [row["text"] for row in rows if row["split"] == "test"]
    answers = pipeline.load(reproduced.root / "models/toy-linear", precision=0.9).predict(texts)
    assert found["precision"] == 0.9
    assert found["test_coverage"] == np.mean([not answer["needs_review"] for answer in answers])


def test_test_scores_decide_nothing(reports, entries):
    before = [(entry["name"], entry.get("recommended")) for entry in summarize(gather(reports, entries))]
    change(reports, before[0][0], metrics={"accuracy": 0.0})
    after = [(entry["name"], entry.get("recommended")) for entry in summarize(gather(reports, entries))]
    assert after == before


def test_a_student_and_the_candidates_of_a_best_are_shown(reproduced, reports, entries):
    costs = {"train_seconds": 1, "documents_per_second": 100, "size_mb": 50}
    change(reports, "toy-han", model="best", costs=costs)
    costs |= {"documents_per_second": 2500, "size_mb": 1}
    change(reports, "toy-linear", model="student", teacher="toy-han", costs=costs)
    skipped = {"name": "sentence", "kept": False, "weight": 0, "score": None, "note": "<no> hub"}
    kept = {"name": "letters", "kept": True, "weight": 1, "score": 0.875, "note": ""}
    write_json(reports / "models/toy-han/details/candidates.json", [kept, skipped])
    results = gather(reports, entries)
    page = render_report({"toy": reproduced.json("data/prepared/toy/card.json")}, results)
    for wanted in ("Use toy-han", "25.0 times", "2.0%", "&lt;no&gt; hub", "skipped", "87.5%", "<polyline"):
        assert wanted in page
    assert results["models"][1]["versus_teacher"]["agreement"] > 0.8


def test_a_promise_that_is_broken_or_cannot_be_made_is_said_so():
    curve = {"rows": 200, "thresholds": [0.9, 0.5], "accepted": [100, 200], "right": [100, 160]}
    result = {"precision_curve": curve, "test_precision_curve": {**curve, "right": [60, 80]}}
    text = str(automation_text(automation(result, 0.95)))
    assert text.startswith("At 95% precision, 50% can be automated (43% to 57%).")
    assert "60.0% of those were right" in text
    assert "breaks the promise" in text
    assert "nothing can be automated" in str(automation_text(automation(result, 0.99)))


def test_the_learning_curve_says_whether_more_labels_would_help():
    assert "should help" in str(more_labels_text([(100, 0.5), (200, 0.6)]))
    assert "may not help" in str(more_labels_text([(100, 0.5), (200, 0.8), (400, 0.801)]))


def test_the_map_keeps_neighbours_as_well_as_scikit_learn():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(8, 20)).repeat(12, 0) + rng.normal(0, 0.6, (96, 20))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    theirs = TSNE(perplexity=15, max_iter=400, random_state=0).fit_transform(vectors)
    assert trustworthiness(vectors, flatten(vectors, 15)) > trustworthiness(vectors, theirs) - 0.01
