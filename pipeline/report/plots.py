"""The report's charts. Each function gives None where there is too little data for one to mean anything."""

from pipeline.report.charts import (
    GREEN,
    GREY,
    ORANGE,
    Axis,
    Chart,
    Interval,
    Point,
    Series,
    counting_axis,
    logarithmic_axis,
    value_axis,
)
from pipeline.report.messages import term
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import (
    MIN_ANSWERS,
    MIN_ROWS,
    Result,
    held_out_rows,
    held_out_score,
    score_name,
    writes_titles,
)

_MIN_PRECISION_ROWS = 50
_MIN_BIN_DOCUMENTS = 20
_MIN_POINTS = 3
_COVERAGE_TICKS = {i / 5: f"{i / 5:.0%}" for i in range(6)}


def leading_charts(chosen: Result, models: list[Result]) -> list[Chart]:
    """One row of charts, for the recommended model and its rivals."""
    charts = [
        speed_chart(chosen, models),
        precision_chart(chosen),
        title_quality_chart(chosen),
        history_chart(chosen),
        learning_chart(chosen),
    ]
    return [chart for chart in charts if chart][:3]


def model_charts(model: Result) -> list[Chart]:
    """Every chart of one version."""
    charts = [precision_chart(model), title_quality_chart(model)]
    charts += [learning_chart(model), history_chart(model), length_chart(model)]
    return [chart for chart in [*charts, *training_charts(model)] if chart]


def _held_out_axis(model: Result, scores: list[float]) -> Axis:
    title = say("held-out {}", "홀드아웃 {}", score_name(model))
    return value_axis(title, scores, _score_pattern(model))


def _score_pattern(model: Result) -> str:
    return ".2f" if writes_titles(model) else ".0%"


def speed_chart(chosen: Result, models: list[Result]) -> Chart | None:
    """Each model's held-out score against its speed."""
    shown = [model for model in models if held_out_rows(model) >= MIN_ROWS]
    if len(shown) < 2:
        return None
    points = {m["name"]: (m["costs"]["documents_per_second"], held_out_score(m)) for m in shown}
    intervals = [Interval(points[m["name"]][0], *m["held_out"]["interval"]) for m in shown if "held_out" in m]
    heights = [y for _, y in points.values()] + [end for bar in intervals for end in (bar.low, bar.high)]
    others = [point for name, point in points.items() if name != chosen["name"]]
    recommended = [point for name, point in points.items() if name == chosen["name"]]
    name = score_name(chosen).capitalized()
    title = say("{0} against speed", "{0}{1} 속도", name, "와" if name.korean == "정확도" else "과")
    note = say("Up and to the right is better.", "오른쪽 위일수록 좋습니다.")
    if intervals:
        note += say("Bars are 95% intervals.", "세로선은 95% 신뢰구간입니다.")
    return Chart(
        title,
        logarithmic_axis(say("documents a second", "초당 처리 문서 수"), [x for x, _ in points.values()]),
        _held_out_axis(chosen, heights),
        [
            Series(recommended, say("recommended", "추천"), line=False),
            Series(others, colour=GREY, line=False),
        ],
        note,
        intervals=intervals,
        labels=[(point, name.removeprefix(f"{chosen['dataset']}-")) for name, point in points.items()],
    )


def precision_chart(model: Result) -> Chart | None:
    """Precision against coverage on held-out rows and on test, with a dot at the chosen threshold."""
    if "automation" not in model:
        return None
    found, curve = model["automation"], model["precision_curve"]
    held_out, test = _precisions(curve), _precisions(model["test_precision_curve"])
    if not held_out:
        return None
    series = [Series(held_out, say("held out", "홀드아웃"), dots=None)]
    if test:
        series.append(Series(test, term("test"), ORANGE, dots=None))
    note = say("The dashed line is the target.", "점선은 목표 정밀도입니다.")
    if found["coverage"]:
        point = curve["thresholds"].index(found["threshold"])
        series.append(
            Series([(found["coverage"], curve["right"][point] / curve["accepted"][point])], line=False)
        )
        note += say(
            "The dot is the threshold, with a margin for chance.",
            "파란 점은 오차를 감안해 정한 임계값입니다.",
        )
    else:
        note += say(
            "No point is above it by more than chance explains.",
            "오차 범위를 넘어 목표보다 높은 지점이 없습니다.",
        )
    heights = [found["precision"], 1.0, *(y for each in series for _, y in each.points)]
    return Chart(
        say("Precision against coverage", "정밀도와 자동 처리 비율"),
        Axis(say("answers that need no review", "검토 없이 처리하는 비율"), 0, 1, _COVERAGE_TICKS),
        value_axis(say("of those, right", "그중 정답 비율"), heights, ".0%"),
        series,
        note,
        level=found["precision"],
    )


def _precisions(curve: Result) -> list[Point]:
    """The coverage and the precision at each threshold of a stored curve."""
    if curve["rows"] < _MIN_PRECISION_ROWS or max(curve["right"], default=0) < MIN_ANSWERS:
        return []
    counts = zip(curve["accepted"], curve["right"], strict=True)
    points = [(n / curve["rows"], right / n) for n, right in counts if n >= MIN_ANSWERS]
    return points if len(points) > 1 else []


def title_quality_chart(model: Result) -> Chart | None:
    """The ROUGE-L of the surest titles against their share of all, on validation and on test."""
    curves = model.get("confidence_curves", {})
    validation, test = (
        [(point["coverage"], point["rougeL"]) for point in curves.get(part, [])]
        for part in ("validation", "test")
    )
    if len(validation) < _MIN_POINTS or model["test_documents"] < _MIN_PRECISION_ROWS:
        return None
    return Chart(
        say("Quality against coverage", "제목 품질과 자동 처리 비율"),
        Axis(say("titles that need no review", "검토 없이 쓰는 제목의 비율"), 0, 1, _COVERAGE_TICKS),
        value_axis(say("their ROUGE-L", "그 제목들의 ROUGE-L"), [y for _, y in validation + test]),
        [Series(validation, say("validation", "검증")), Series(test, term("test"), ORANGE)],
        say(
            "titles.html gives the min_confidence of each point.",
            "각 점의 min_confidence는 titles.html에 있습니다.",
        ),
    )


def history_chart(model: Result) -> Chart | None:
    """The held-out score of each version, with a line through those that were champion."""
    history = model.get("history", [])
    if len(history) < 2:
        return None
    points = {each["version"]: (each["version"], each["score"]) for each in history}
    champions = [points[each["version"]] for each in history if each["promoted"]]
    refused = [points[each["version"]] for each in history if not each["promoted"]]
    in_use = [point for version, point in points.items() if version == model["promotion"]["champion"]]
    return Chart(
        say("The champion's history", "챔피언의 변화"),
        counting_axis(say("version of {}", "{} 버전", model["name"]), list(points), "v{}"),
        _held_out_axis(model, [each["score"] for each in history]),
        [
            Series(champions, say("promoted", "승격")),
            Series(refused, say("not promoted", "승격 안 됨"), ORANGE, line=False, dots="hollow"),
            Series(in_use, say("champion", "현재 챔피언"), GREEN, line=False),
        ],
        say("Each version is scored on the data of its day.", "각 버전을 그날의 데이터로 평가한 점수입니다."),
    )


def learning_chart(model: Result) -> Chart | None:
    """The out-of-fold score by the number of labelled rows."""
    points = [(float(rows), score) for rows, score in model.get("held_out", {}).get("learning_curve", [])]
    if len(points) < 2 or held_out_rows(model) < MIN_ROWS:
        return None
    ticks = {rows: f"{rows:,.0f}" for rows, _ in points}
    return Chart(
        say("Would more labels help?", "레이블을 늘리면 좋아질까?"),
        Axis(say("labelled rows trained on", "학습에 쓴 레이블 수"), 0, 1.1 * points[-1][0], ticks),
        _held_out_axis(model, [score for _, score in points]),
        [Series(points, term("out-of-fold"))],
    )


def length_chart(model: Result) -> Chart | None:
    """Test accuracy in bins of the documents' length."""
    bins = [each for each in model.get("accuracy_by_length", []) if each["documents"] >= _MIN_BIN_DOCUMENTS]
    if len(bins) < _MIN_POINTS:
        return None
    ticks: dict[float, str] = {i: f"≤{each['longest']:,}" for i, each in enumerate(bins)}
    return Chart(
        say("Accuracy by length", "문서 길이별 정확도"),
        Axis(say("tokens", "토큰 수"), -0.3, len(bins) - 0.7, ticks),
        value_axis(say("accuracy", "정확도"), [each["accuracy"] for each in bins], ".0%"),
        [Series([(i, each["accuracy"]) for i, each in enumerate(bins)], term("test"), ORANGE)],
    )


def training_charts(model: Result) -> list[Chart]:
    """The validation score and the loss of each epoch, for a model that trains in epochs."""
    curve = model["curve"]
    if len(curve) < _MIN_POINTS or "train_loss" not in curve[0]:
        return []
    epochs = counting_axis(say("epoch", "에포크"), [row["epoch"] for row in curve])

    def chart(title: Phrase, key: str, name: Phrase, pattern: str) -> Chart:
        points = [(row["epoch"], row[key]) for row in curve if row.get(key) is not None]
        return Chart(title, epochs, value_axis(name, [y for _, y in points], pattern), [Series(points)])

    score = say("validation score", "검증 점수")
    return [
        chart(say("Learning curve", "학습 곡선"), "validation_score", score, _score_pattern(model)),
        chart(say("Training loss", "학습 손실"), "train_loss", say("loss", "손실"), ".2f"),
    ]
