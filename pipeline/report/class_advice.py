"""The proposals for a class list in words, and as lines for params.yaml."""

import json

from pipeline.corpus.typos import rename_line
from pipeline.report.findings import last_gain
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import Result

_MIN_COVERAGE_GAIN = 0.1
_MIN_ACCURACY_GAIN = 0.02
_MAX_IDLE_COVERAGE = 0.05  # below this, next to nothing is automated
# Set on banking77. With 10 labels a class, distinct classes overlap this much too, but on fewer rows.
_MIN_SAME_OVERLAP = 0.5
_MIN_SAME_ROWS = 10


def merge_advice(model: Result) -> Phrase | None:
    """Say so if classes that look the same, and not the number of labels, hold the model back."""
    if "class_list" not in model:
        return None
    proposals = model["class_list"]
    accuracy_gain = proposals["merged"]["accuracy"] - proposals["today"]["accuracy"]
    coverage_gain = proposals["merged"]["coverage"] - proposals["today"]["coverage"]
    alike = [merge for merge in proposals["merges"] if merge["overlap"] >= _MIN_SAME_OVERLAP]
    well_attested = any(sum(merge["rows"]) >= _MIN_SAME_ROWS for merge in alike)
    curve = model["held_out"]["learning_curve"]
    beats_more_labels = len(curve) > 1 and accuracy_gain >= max(last_gain(curve), _MIN_ACCURACY_GAIN)
    if not (alike and beats_more_labels) and not (well_attested and coverage_gain >= _MIN_COVERAGE_GAIN):
        return None
    return say(
        "The class list is the limit, more than the number of labels: the model can't tell some classes apart.",
        "레이블 수보다 클래스 목록이 문제입니다. 모델이 구분하지 못하는 클래스가 있습니다.",
    ) + merges_text(model)


def parents_advice(model: Result) -> Phrase | None:
    """Say so if next to nothing can be automated by class, but much could be by parent."""
    if "class_list" not in model or model["class_list"]["today"]["coverage"] >= _MAX_IDLE_COVERAGE:
        return None
    if not parents_pay(model):
        return None
    too_fine = say(
        "The classes are too fine for these labels.",
        "지금의 레이블 수에 비해 클래스가 너무 세분되어 있습니다.",
    )
    return too_fine + parents_text(model)


def parents_pay(model: Result) -> bool:
    """Whether the proposed parents automate enough more to be worth showing."""
    parents, today = model["class_list"]["parents"], model["class_list"]["today"]
    return bool(parents) and parents["outcome"]["coverage"] - today["coverage"] >= _MIN_COVERAGE_GAIN


def merges_text(model: Result) -> Phrase:
    """Say what all the proposed merges together would buy."""
    today, merged = model["class_list"]["today"], model["class_list"]["merged"]
    return say(
        "Merging them takes accuracy from {0:.1%} to {1:.1%}, and automation from {2:.0%} to {3:.0%}.",
        "합치면 정확도는 {0:.1%} → {1:.1%}, 자동 처리 비율은 {2:.0%} → {3:.0%}입니다.",
        today["accuracy"],
        merged["accuracy"],
        today["coverage"],
        merged["coverage"],
    )


def parents_text(model: Result) -> Phrase:
    """Say what answering with the proposed parents would buy."""
    parents, today = model["class_list"]["parents"], model["class_list"]["today"]
    return say(
        "Under {0} parents, {1:.0%} of rows could go to a parent with no review, against {2:.0%} to a class.",
        "상위 분류 {0}개로 묶으면 {1:.0%}를 검토 없이 상위 분류에 배정할 수 있습니다(클래스 단위로는 {2:.0%}).",
        len(parents["children"]),
        parents["outcome"]["coverage"],
        today["coverage"],
    )


def merge_setting(model: Result, rename: dict[str, str | None]) -> str:
    """The `rename:` line that makes every proposed merge, and keeps what the data set's `rename` does."""
    return rename_line(model["class_list"]["rename"], rename)


def parents_setting(model: Result) -> str:
    """The `parents:` key for the data set's entry, with a line for each parent."""
    lines = [
        f"  {json.dumps(parent, ensure_ascii=False)}: {json.dumps(children, ensure_ascii=False)}"
        for parent, children in model["class_list"]["parents"]["children"].items()
    ]
    return "\n".join(["parents:", *lines])
