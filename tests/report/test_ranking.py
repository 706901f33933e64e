"""Which classifier is recommended."""

from pipeline.report.ranking import Candidate, rank
from pipeline.runtime.record import HeldOutAnswers


def entry(kind, wrong, rows=range(200)):
    predicted = ["b" if row in wrong else "a" for row in rows]
    answers = HeldOutAnswers([*map(str, rows)], ["a"] * len(rows), predicted, [1.0] * len(rows))
    return Candidate.of(kind, kind, answers)


def test_models_are_compared_on_the_rows_that_they_share():
    linear = entry("linear", range(50, 150))
    han = entry("han", [0], range(50))
    ranking = rank([han, linear])
    assert (ranking.order, ranking.rows) == (["linear", "han"], 50)
    assert ranking.scores == {"linear": 1, "han": 0.98}


def test_best_is_preferred_unless_another_is_clearly_better():
    best, han = entry("best", range(100, 120)), entry("han", range(5), range(20))
    assert rank([entry("linear", range(100, 116)), best]).order == ["best", "linear"]
    assert rank([entry("linear", range(100, 110)), best, han]).order == ["linear", "best", "han"]


def test_a_student_is_never_recommended():
    student = entry("student", [])
    assert rank([student, entry("linear", range(90))]).order == ["linear", "student"]
    assert rank([student]).reason is None


def test_several_labels_are_compared_by_micro_f1():
    answers = HeldOutAnswers(["1", "2"], ["a\nb", "c"], ["a", "b\nc"], [1.0, 1.0])
    assert rank([Candidate.of("x", "linear", answers)]).scores == {"x": 2 * 2 / 6}


def test_champions_of_different_data_are_compared_only_where_the_labels_agree():
    keys = [*map(str, range(100))]
    old = HeldOutAnswers(keys, ["a"] * 60 + ["b"] * 40, ["a"] * 100, [1.0] * 100)
    merged = HeldOutAnswers(keys, ["a"] * 100, ["c"] * 6 + ["a"] * 94, [1.0] * 100)
    ranking = rank([Candidate.of("merged", "han", merged), Candidate.of("old", "linear", old)])
    assert (ranking.order, ranking.rows) == (["old", "merged"], 60)

    apart = rank([entry("han", range(50), range(100)), entry("linear", [], range(95, 200))])
    assert (apart.order, apart.rows, apart.scores["han"]) == (["linear", "han"], 0, 0.5)
    assert "too few rows" in apart.reason
