"""What a classifier's held-out rows say about automating and about labelling more, in figures and in words."""

from typing import Any

from pipeline.metrics.classification import wilson_interval
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import MIN_ANSWERS, points
from pipeline.runtime.precision import PrecisionCurve

DEFAULT_PRECISION = 0.95
_MIN_USEFUL_GAIN = 0.01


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
    if accepted >= MIN_ANSWERS:
        found |= {"test_precision": right / accepted, "test_interval": _interval(right, accepted)}
    return found


def automation_text(found: dict[str, Any], multilabel: bool = False) -> Phrase:
    """Put what `automation` returned into a few sentences."""
    target = f"{found['precision'] * 100:g}%"
    if found["coverage"]:
        text = say(
            "At {} precision, {:.0%} can be automated ({:.0%} to {:.0%}).",
            "정밀도 {}를 지키면서 {:.0%}({:.0%}~{:.0%})를 검토 없이 자동 처리할 수 있습니다.",
            target,
            found["coverage"],
            *found["interval"],
        ) + _check_on_test(found)
    else:
        text = say(
            "At {} precision, nothing can be automated: the held-out rows support at most {:.1%}.",
            "정밀도 {}로는 자동 처리할 수 없어 모두 검토가 필요합니다. "
            "홀드아웃 데이터로 보장할 수 있는 정밀도는 최대 {:.1%}입니다.",
            target,
            found["highest_precision"],
        )
    if multilabel:
        text += say(
            "An answer is right only if its whole set of labels is.", "레이블을 모두 맞혀야 정답으로 칩니다."
        )
    return text


def _check_on_test(found: dict[str, Any]) -> Phrase:
    if "test_precision" not in found:
        return say(
            "Too few test documents were sure enough to check that.",
            "확신도가 충분한 테스트 문서가 적어 확인하지는 못했습니다.",
        )
    text = say(
        "On test, {:.0%} needed no review, and {:.1%} of those were right ({:.1%} to {:.1%}).",
        "테스트에서는 {:.0%}가 자동 처리되었고 그중 {:.1%}({:.1%}~{:.1%})가 정답이었습니다.",
        found["test_coverage"],
        found["test_precision"],
        *found["test_interval"],
    )
    if found["test_interval"][1] < found["precision"]:
        text += say(
            "That breaks the promise: the test documents may differ from the others.",
            "목표 정밀도에 못 미칩니다. 테스트 문서의 성격이 나머지와 다를 수 있습니다.",
        )
    return text


def last_gain(learning_curve: list[tuple[int, float]]) -> float:
    """The gain in score over the last step of a curve of (labelled rows, score)."""
    (_, before), (_, after) = learning_curve[-2:]
    return after - before


def more_labels_help(learning_curve: list[tuple[int, float]]) -> bool:
    """Whether the last step of a curve of two points or more gained enough to go on labelling."""
    return last_gain(learning_curve) >= _MIN_USEFUL_GAIN


def more_labels_text(learning_curve: list[tuple[int, float]]) -> Phrase:
    """Say whether more labels would help, and why."""
    if more_labels_help(learning_curve):
        verdict = say("More labels should help:", "레이블을 늘리면 더 좋아질 것으로 보입니다.")
    else:
        verdict = say(
            "More labels of the same kind may not help much:",
            "비슷한 레이블을 늘려도 크게 좋아지지는 않을 수 있습니다.",
        )
    (fewer_rows, _), (rows, _) = learning_curve[-2:]
    return verdict + say(
        "going from {0:,} to {1:,} labelled rows gave {2}.",
        "{0:,}건에서 {1:,}건으로 늘렸을 때 점수 변화는 {2}입니다.",
        fewer_rows,
        rows,
        points(last_gain(learning_curve)),
    )
