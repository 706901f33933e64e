"""What a classifier's held-out rows say about automating and about labelling more, in figures and in words."""

from typing import Any

from pipeline.metrics.classification import wilson_interval
from pipeline.runtime.precision import PrecisionCurve

DEFAULT_PRECISION = 0.95
_WORTHWHILE_GAIN = 0.01


def _interval(part: int, whole: int) -> list[float]:
    return [float(end) for end in wilson_interval(part, whole)]


def automation(result: dict[str, Any], precision: float) -> dict[str, Any]:
    """The share of answers that need no review at this precision, and how the test documents bear it out."""
    curve, test = PrecisionCurve(**result["precision_curve"]), result["test_precision_curve"]
    point = curve.point(precision)
    if point is None:
        return {"precision": precision, "coverage": 0.0, "highest_precision": curve.highest()}
    accepted, right = test["accepted"][point], test["right"][point]
    found = {
        "precision": precision,
        "threshold": curve.thresholds[point],
        "coverage": curve.accepted[point] / curve.rows,
        "interval": _interval(curve.accepted[point], curve.rows),
        "test_coverage": accepted / test["rows"],
    }
    if accepted:
        found |= {"test_precision": right / accepted, "test_interval": _interval(right, accepted)}
    return found


def automation_text(found: dict[str, Any]) -> str:
    """`automation` in a few sentences."""
    target = f"{found['precision'] * 100:g}% precision"
    if not found["coverage"]:
        most = f"{found['highest_precision']:.1%}"
        return f"At {target}, nothing can be automated: the held-out rows support at most {most}."
    low, high = found["interval"]
    promise = f"At {target}, {found['coverage']:.0%} can be automated ({low:.0%} to {high:.0%})."
    if "test_precision" not in found:
        return f"{promise} No test document was sure enough to check that."
    low, high = found["test_interval"]
    checked = (
        f"{promise} On test, {found['test_coverage']:.0%} needed no review, "
        f"and {found['test_precision']:.1%} of those were right ({low:.1%} to {high:.1%})."
    )
    if high < found["precision"]:
        return f"{checked} That breaks the promise: the test documents may differ from the others."
    return checked


def more_labels_text(learning_curve: list[tuple[int, float]]) -> str:
    """Whether more labels would help, by the last step of a curve of two points or more."""
    (fewer, before), (more, after) = learning_curve[-2:]
    step = f"from {fewer:,} to {more:,} labelled rows, the score went from {before:.3f} to {after:.3f}."
    if after - before >= _WORTHWHILE_GAIN:
        return f"More labels should help: {step}"
    return f"More labels of the same kind may not help much: {step}"
