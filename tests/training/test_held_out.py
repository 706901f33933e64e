import numpy as np

from pipeline.runtime.record import DataRows, HeldOut, HeldOutAnswers
from pipeline.training.answers import fair_truth, without_leaks


def test_reviewed_rows_neither_raise_nor_lower_the_scores():
    keys = ["plain", "queued", "corrected", "misspelt", "several"]
    held_out = HeldOut("out-of-fold", keys, ["a", "a", "a", "a", "a"], np.zeros((5, 2)), hashes=np.zeros(5))
    reviewed = {"labelled": ["queued"], "corrected": {"corrected": "b", "misspelt": "aa", "several": "a\nb"}}
    assert fair_truth(held_out, ["a", "b"], reviewed) == {0: "a", 2: "b", 3: "a", 4: "a\nb"}


def test_a_student_gets_no_credit_for_a_label_that_its_teacher_may_have_leaked(tmp_path):
    keys = ["teacher right", "leaked", "not trained on", "both wrong"]
    trained = np.array([True, True, False, True])
    DataRows(keys, np.zeros(4, np.uint64), ["a"] * 4, ["validation"] * 4, trained).save(tmp_path)
    HeldOutAnswers(keys, ["a"] * 4, ["a", "b", "b", "b"], [1.0] * 4).save(tmp_path)
    student = HeldOutAnswers(keys, ["a"] * 4, ["a", "a", "a", "c"], [1.0] * 4)
    assert without_leaks(student, tmp_path).predicted == ["a", "b", "a", "c"]
