import numpy as np

from pipeline.runtime.record import HeldOut
from pipeline.training.held_out import fair_truth


def test_reviewed_rows_neither_raise_nor_lower_the_scores():
    keys = ["plain", "queued", "corrected", "misspelt", "several"]
    held_out = HeldOut("out-of-fold", keys, ["a", "a", "a", "a", "a"], np.zeros((5, 2)))
    reviewed = {"labelled": ["queued"], "corrected": {"corrected": "b", "misspelt": "aa", "several": "a\nb"}}
    assert fair_truth(held_out, ["a", "b"], reviewed) == {0: "a", 2: "b", 3: "a", 4: "a\nb"}
