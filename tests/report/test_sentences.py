"""The lead's sentences claim no more than the rows bear out."""

import pytest

from pipeline.base.messages import message
from pipeline.report import advice, findings, lead, plots, standing, terminal


def classifier(rows=200, test_documents=100, low=0.7, **metrics):
    classes = {"환불": {"f1": 0.8, "support": rows * 3 // 5}, "배송": {"f1": 0.8, "support": rows * 2 // 5}}
    held_out = {
        "method": "out-of-fold",
        "rows": rows,
        "metrics": {"accuracy": 0.8, "macro_f1": 0.8, **metrics},
        "interval": [low, 0.9],
        "classes": classes,
        "confused": [],
        "learning_curve": [(rows // 2, 0.8), (rows, 0.8)],
    }
    return {
        "name": "a-linear",
        "dataset": "a",
        "caveat": None,
        "promotion": {"version": 1, "promoted": True, "champion": 1},
        "metrics": {"accuracy": 0.5, **metrics},
        "test_documents": test_documents,
        "held_out": held_out,
        "automation": {"precision": 0.95, "coverage": 0.0, "highest_precision": 0.8},
        "costs": {"documents_per_second": 100},
    }


def titler(test_documents=100, **rates):
    shared = {key: classifier()[key] for key in ("name", "caveat", "promotion")}
    return shared | {
        "metrics": {"rougeL": 0.4, **rates},
        "interval": [0.35, 0.45],
        "baselines": {"TextRank": {"rougeL": 0.2}},
        "test_documents": test_documents,
        "rouge_unit": "kiwi",
    }


def test_a_score_on_a_few_test_rows_is_left_out():
    assert "On 30 test rows it is 50.0%" in lead.how_good(classifier(test_documents=30)).english
    for model in (classifier(test_documents=29), classifier(test_documents=29, micro_f1=0.625)):
        said = lead.how_good(model)
        assert "too small" in said.english
        assert "test rows" not in said.english


def test_korean_tells_held_out_rows_from_the_validation_part():
    said = lead.how_good(classifier()).korean
    assert "홀드아웃 200건" in said
    assert "검증" not in said


def test_the_weakest_class_is_named_however_few_rows_it_has():
    model = classifier()
    model["held_out"]["classes"] |= {
        "rare": {"f1": 0.18, "precision": 0.5, "recall": 1 / 9, "support": 9},
        "greedy": {"f1": 0.35, "precision": 0.25, "recall": 0.6, "support": 10},
        "never true": {"f1": 0.0, "precision": 0.0, "recall": 0.0, "support": 0},
    }
    assert lead.weakest_class(model).english == (
        "Its weakest class is 'rare' (it finds 1 of its 9 rows). "
        "Of those with 10 rows or more, it is 'greedy' (given 24 times, and right in 6)."
    )
    assert lead.weakest_class(classifier()) is None


def test_a_model_that_may_only_know_the_commonest_class_is_called_so():
    said = lead.how_good(classifier(low=0.55))
    assert "not clearly better than always answering '환불' (60.0%)" in said.english
    assert "60.0%" in said.korean
    for model in (classifier(low=0.65), classifier(low=0.55, micro_f1=0.8)):
        assert "always" not in lead.how_good(model).english


def test_a_few_automated_test_rows_check_no_promise():
    curve = {"rows": 200, "thresholds": [0.9], "accepted": [100], "right": [100]}

    def said(accepted):
        test = {"rows": 40, "accepted": [accepted], "right": [accepted]}
        found = findings.automation({"precision_curve": curve, "test_precision_curve": test}, 0.95)
        return findings.automation_text(found).english

    assert "100.0% of those were right" in said(10)
    assert said(0) == said(9)
    assert "Too few test documents" in said(9)


def test_the_terminal_draws_no_lesson_from_a_few_rows():
    assert any("leakage" in line for line in terminal._findings(classifier(accuracy=1.0)))
    sample = terminal._findings(classifier(accuracy=1.0) | {"demonstration": True})
    assert sample[0].startswith("This is a demonstration")
    assert not any("leakage" in line for line in sample)
    assert any("may not help" in line for line in terminal._findings(classifier()))
    lines = "\n".join(terminal._findings(classifier(rows=25)))
    assert "may not help" not in lines
    assert "Lowest F1" not in lines
    assert "Label more rows" in lines


def test_a_few_test_titles_beat_no_baseline_and_give_no_rates():
    assert "beats the best baseline" in lead.how_good(titler()).english
    few = titler(test_documents=5, unsupported_rate=0.2)
    assert "beats" not in lead.how_good(few).english
    assert "Kiwi" in lead.how_good(few).korean
    assert "%" not in lead.how_automatic(few).english
    assert advice.next_steps(few, [few], {})[0].text.english.startswith("Add articles with titles")


@pytest.mark.parametrize("language", ["english", "korean"])
def test_every_rate_that_a_title_model_has_is_told(language):
    keys = ("unsupported_rate", "unsupported_tag_rate", "incomplete_rate", "repetition_rate")
    rates = dict(zip(keys, (0.02, 0.004, 0.06, 0.08), strict=True))
    earlier = {key: rates[key] for key in ("unsupported_rate", "repetition_rate")}
    for some in (rates, earlier, {}):
        said = getattr(lead.how_automatic(titler(**some)), language)
        assert said.count("%") == len(some)
        assert all(f"{rate:.1%}" in said for rate in some.values())


@pytest.mark.parametrize("language", ["english", "korean"])
def test_a_title_models_confidence_is_told_by_its_surer_half(language):
    points = [(0.6, 0.1, 0.7), (0.42, 0.5, 0.55), (0.0, 1.0, 0.4)]
    curve = [dict(zip(("min_confidence", "coverage", "rougeL"), point, strict=True)) for point in points]
    model = titler() | {"confidence_curves": {"validation": curve, "test": curve}}
    said = getattr(lead.how_automatic(model), language)
    assert all(part in said for part in ("--min-confidence 0.42", "50%", "0.550", "0.400"))


def test_the_speed_chart_is_named_after_its_score():
    models = [classifier(micro_f1=0.6), classifier(micro_f1=0.5) | {"name": "a-best"}]
    title = plots.speed_chart(models[0], models).title
    assert (title.english, title.korean) == ("Micro-F1 against speed", "마이크로 F1과 속도")


def test_the_champion_that_was_beaten_is_not_called_the_champion():
    pattern = "It scores {points:.2f} points above the champion on {rows:,} held-out rows."
    reason = message("scores_above", pattern, points=2.13, rows=47)
    won = {"version": 2, "champion": 2, "promoted": True, "reason": reason}
    said = standing.what_changed({"model": "linear", "promotion": won})
    assert "2.13 points above the previous champion" in said.english
    assert "기존 챔피언보다 2.13%p" in said.korean
    lost = {**won, "champion": 1, "promoted": False}
    assert standing.what_changed({"model": "linear", "promotion": lost}).english.endswith(reason)
    assert "its teacher" in standing.what_changed({"model": "student", "promotion": won}).english
    first = {**won, "reason": "It is the first version."}
    assert "teacher" not in standing.what_changed({"model": "student", "promotion": first}).english
