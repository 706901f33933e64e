"""The sentences that lead a data set: which model to use, how good it is, and what it can do unattended."""

from collections.abc import Iterator

from pipeline.report.findings import automation_text
from pipeline.report.messages import term, translated
from pipeline.report.mistakes import weakest_classes
from pipeline.report.phrases import Phrase, listed, say
from pipeline.report.scores import (
    MIN_ROWS,
    Result,
    headline,
    held_out_rows,
    is_multilabel,
    points,
    rouge_unit,
    score_name,
    title_faults,
    writes_titles,
)
from pipeline.report.standing import missing_champion_note

_MIN_SPEED_RATIO = 5  # for a faster rival to be named
_MIN_CLASS_ROWS = 10  # on fewer, a class's score is mostly chance
_MIN_F1_GAP = 0.05  # how far below the macro-F1 a class must be to be named
DEMONSTRATION = say(
    "This is a demonstration. The sample's articles are model-written and easy to tell apart, "
    "so these scores say nothing of real text.",
    "시연용 데이터입니다. 샘플 기사는 언어 모델이 쓴 것이고 구분하기 쉬워서, "
    "이 점수는 실제 데이터의 성능과 무관합니다.",
)


def which_model(chosen: Result) -> Phrase:
    """Name the recommended entry, and its version if the champion is not the latest one."""
    if "latest" in chosen:
        return say("Use {}, version {}.", "{} 모델의 v{} 버전을 쓰세요.", chosen["name"], chosen["version"])
    return say("Use {}.", "{} 모델을 쓰세요.", chosen["name"])


def why_chosen(chosen: Result, models: list[Result]) -> Phrase:
    """Give the reason for the recommendation, and name a much faster rival if there is one."""
    text = translated(chosen["recommended"])
    if held_out_rows(chosen) < MIN_ROWS:
        return text + say(
            "With only {:,} held-out rows, though, neither this choice nor the scores mean much.",
            "다만 홀드아웃 데이터가 {:,}건뿐이어서 추천과 점수 모두 참고만 하세요.",
            held_out_rows(chosen),
        )
    speed = chosen["costs"]["documents_per_second"]
    faster = [
        model
        for model in models
        if model.get("versus_first", {}).get("rows", 0) >= MIN_ROWS
        and model["costs"]["documents_per_second"] >= _MIN_SPEED_RATIO * speed
    ]
    if faster:
        rival = faster[0]  # the models are in the order of their scores
        text += say(
            "If speed matters, {0} is {1:,.0f} times as fast ({2} on the same rows).",
            "속도가 중요하다면 {0} 모델이 {1:,.0f}배 빠릅니다(같은 데이터에서 {2}).",
            rival["name"],
            rival["costs"]["documents_per_second"] / speed,
            points(rival["versus_first"]["gain"]),
        )
    return text


def how_good(model: Result) -> Phrase:
    """Give a model's scores, and say what they hide."""
    text = _title_scores(model) if writes_titles(model) else _label_scores(model)
    if model["caveat"] == "transductive":
        text += transductive_note()
    if note := missing_champion_note(model):
        text += note
    return text


def transductive_note() -> Phrase:
    """Say why a transductive model's test score may be too high."""
    return say(
        "The test documents' text was in this model's graph, so new documents may score lower.",
        "테스트 문서의 본문이 그래프에 들어 있었으므로 새 문서에서는 점수가 더 낮을 수 있습니다.",
    )


def _label_scores(model: Result) -> Phrase:
    held_out = model["held_out"]
    text = say(
        "Its {0} is {1:.1%} on {2:,} held-out rows ({3:.1%} to {4:.1%}).",
        "{0}{5} 홀드아웃 {2:,}건에서 {1:.1%}({3:.1%}~{4:.1%})입니다.",
        score_name(model),
        headline(held_out),
        held_out["rows"],
        *held_out["interval"],
        "은" if is_multilabel(model) else "는",
    )
    if model["test_documents"] < MIN_ROWS:
        text += _small_test(model)
    else:
        text += say(
            "On {1:,} test rows it is {0:.1%}.",
            "테스트 데이터 {1:,}건에서는 {0:.1%}입니다.",
            headline(model),
            model["test_documents"],
        )
    if not is_multilabel(model):
        text = sum(_against_commonest_class(held_out), text)
    return text


def _against_commonest_class(held_out: Result) -> Iterator[Phrase]:
    classes = held_out["classes"]
    commonest = max(classes, key=lambda label: classes[label]["support"])
    share = classes[commonest]["support"] / held_out["rows"]
    if held_out["interval"][0] <= share:
        yield say(
            "That is not clearly better than always answering '{}' ({:.1%}).",
            "가장 흔한 '{}' 클래스로만 답할 때({:.1%})보다 뚜렷하게 낫지 않습니다.",
            commonest,
            share,
        )


def weakest_class(model: Result) -> Phrase | None:
    """Name the class with the lowest F1, if it lags. If it has few rows, name the weakest large class too."""
    classes = model["held_out"]["classes"]
    limit = model["held_out"]["metrics"]["macro_f1"] - _MIN_F1_GAP
    lagging = [label for label in weakest_classes(classes) if classes[label]["f1"] < limit]
    if not lagging:
        return None
    text = say("Its weakest class is {}.", "가장 약한 클래스는 {}입니다.", _class_record(lagging[0], classes))
    large = [label for label in lagging if classes[label]["support"] >= _MIN_CLASS_ROWS]
    if large and large[0] != lagging[0]:
        text += say(
            "Of those with {} rows or more, it is {}.",
            "{}건 이상인 클래스 중에서는 {}입니다.",
            _MIN_CLASS_ROWS,
            _class_record(large[0], classes),
        )
    return text


def _class_record(label: str, classes: Result) -> Phrase:
    scores = classes[label]
    right = round(scores["recall"] * scores["support"])
    if scores["precision"] >= scores["recall"]:
        return say(
            "'{0}' (it finds {1:,} of its {2:,} rows)",
            "'{0}'({2:,}건 중 {1:,}건 정답)",
            label,
            right,
            scores["support"],
        )
    given = round(right / scores["precision"])
    return say(
        "'{0}' (given {2:,} times, and right in {1:,})",
        "'{0}'(이 클래스로 답한 {2:,}건 중 {1:,}건 정답)",
        label,
        right,
        given,
    )


def _small_test(model: Result) -> Phrase:
    return say(
        "A test part of {:,} is too small to say more.",
        "테스트 데이터는 {:,}건뿐이어서 판단할 수 없습니다.",
        model["test_documents"],
    )


def _title_scores(model: Result) -> Phrase:
    if model["test_documents"] < MIN_ROWS:
        return _small_test(model) + say(
            "The table has its ROUGE over {}.", "아래 표의 ROUGE는 {} 기준입니다.", rouge_unit(model)
        )
    baseline, scores = max(model["baselines"].items(), key=lambda item: item[1]["rougeL"])
    low, high = model["interval"]
    text = say(
        "Its ROUGE-L over {0} is {1:.3f} on {2:,} test documents ({3:.3f} to {4:.3f}).",
        "{0} 기준 ROUGE-L은 테스트 문서 {2:,}건에서 {1:.3f}({3:.3f}~{4:.3f})입니다.",
        rouge_unit(model),
        headline(model),
        model["test_documents"],
        low,
        high,
    )
    if low > scores["rougeL"]:
        verdict = say("beats", "보다 높습니다")
    elif high < scores["rougeL"]:
        verdict = say("is below", "보다 낮습니다")
    else:
        verdict = say("is not clearly different from", "과 뚜렷한 차이가 없습니다")
    return text + say(
        "That {0} the best baseline, which needs no training ({1}, {2:.3f}).",
        "학습이 필요 없는 기준선({1}, {2:.3f}){0}.",
        verdict,
        term(baseline),
        scores["rougeL"],
    )


def how_automatic(model: Result) -> Phrase:
    """Give the share that needs no review, or for titles the faults that a reader must look for."""
    metrics = model["metrics"]
    if not writes_titles(model):
        return automation_text(model["automation"], is_multilabel(model))
    text = say(
        "Have a person read a title before it is published.", "제목은 내보내기 전에 사람이 읽어 봐야 합니다."
    )
    if (curve := model.get("confidence_curves", {}).get("test")) and model["test_documents"] >= MIN_ROWS:
        half = min(curve, key=lambda point: abs(point["coverage"] - 0.5))
        text += say(
            "--min-confidence {0:g} passes {1:.0%} of the test titles. Their ROUGE-L is {2:.3f} (all: {3:.3f}).",
            "--min-confidence {0:g} 기준을 넘는 테스트 제목은 {1:.0%}이고, 그 ROUGE-L은 {2:.3f}(전체 {3:.3f})입니다.",
            half["min_confidence"],
            half["coverage"],
            half["rougeL"],
            metrics["rougeL"],
        )
    faults = [
        say("{} {:.1%}", "{} {:.1%}", name, metrics[key]) for key, name in title_faults([model]).items()
    ]
    if not faults or model["test_documents"] < MIN_ROWS:
        return text
    return text + say(
        "Faults in the test titles: {}.", "테스트 제목에서 나온 문제의 비율은 {}입니다.", listed(faults)
    )
