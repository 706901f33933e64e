import pytest

from pipeline.report.leakage import leakage_warning


@pytest.mark.parametrize(
    ("accuracy", "rows", "warns"), [(1.0, 40, True), (0.97, 4000, False), (1.0, 12, False)]
)
def test_a_near_perfect_score_on_enough_rows_draws_a_warning(accuracy, rows, warns):
    warning = leakage_warning({"held_out": {"rows": rows, "metrics": {"accuracy": accuracy}}})
    assert ("100.0%" in str(warning) and "leakage" in str(warning)) == warns
