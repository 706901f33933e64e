"""The sentences that lead a data set: which model to use, how good it is, and what it can do unattended."""

from pipeline.report.findings import automation_text
from pipeline.report.messages import term, translated
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import FEWEST_ROWS, Result, headline, held_out_rows, rouge_unit, score_name

_MUCH_FASTER = 5
_FEWEST_IN_CLASS = 10
_WEAKER = 0.05  # how far below the macro-F1 a class must be to be named


def why_chosen(chosen: Result, models: list[Result]) -> Phrase:
    """The reason for the recommendation, and a much faster rival if there is one."""
    text = translated(chosen["recommended"])
    if held_out_rows(chosen) < FEWEST_ROWS:
        return text + say(
            "With only {:,} held-out rows, though, neither this choice nor the scores mean much.",
            "다만 검증 데이터가 {:,}건뿐이어서 추천과 점수 모두 참고만 하세요.",
            held_out_rows(chosen),
        )
    speed = chosen["costs"]["documents_per_second"]
    faster = [
        model
        for model in models
        if "common_rows" in model and model["costs"]["documents_per_second"] >= _MUCH_FASTER * speed
    ]
    if faster and chosen["common_rows"]["rows"] >= FEWEST_ROWS:
        rival = faster[0]  # the models are in the order of their scores
        text += say(
            "If speed matters, {0} is {1:,.0f} times as fast. "
            "It scores {2:.3f} to {3:.3f} on the {4:,} held-out rows in common.",
            "속도가 중요하다면 {0} 모델이 {1:,.0f}배 빠릅니다(검증 데이터 {4:,}건에서 {2:.3f}, 추천 모델은 {3:.3f}).",
            rival["name"],
            rival["costs"]["documents_per_second"] / speed,
            rival["common_rows"]["score"],
            chosen["common_rows"]["score"],
            chosen["common_rows"]["rows"],
        )
    return text


def how_good(model: Result) -> Phrase:
    """Its scores. They are the latest version's, which is said where that is not the champion."""
    text = _title_scores(model) if "baselines" in model else _label_scores(model)
    if model["caveat"] == "transductive":
        text += transductive_note()
    promotion = model["promotion"]
    if promotion["version"] and not promotion["promoted"] and promotion["champion"]:
        text += say(
            "These figures are of the latest version, {}; the champion is version {}.",
            "이 수치는 최신 버전(v{})의 것이며, 현재 챔피언은 v{}입니다.",
            promotion["version"],
            promotion["champion"],
        )
    return text


def transductive_note() -> Phrase:
    return say(
        "The test documents' text was in this model's graph, so new documents may score lower.",
        "테스트 문서의 본문이 그래프에 들어 있었으므로 새 문서에서는 점수가 더 낮을 수 있습니다.",
    )


def _label_scores(model: Result) -> Phrase:
    held_out = model["held_out"]
    values = (
        headline(held_out),
        held_out["rows"],
        *held_out["interval"],
        headline(model),
        model["test_documents"],
    )
    if "micro_f1" in model["metrics"]:
        text = say(
            "Its {6} is {0:.3f} on {1:,} held-out rows ({2:.3f} to {3:.3f}), and {4:.3f} on {5:,} test rows.",
            "{6}은 검증 데이터 {1:,}건에서 {0:.3f}({2:.3f}~{3:.3f}), 테스트 데이터 {5:,}건에서 {4:.3f}입니다.",
            *values,
            score_name(model),
        )
    else:
        text = say(
            "It gets {0:.1%} of {1:,} held-out rows right ({2:.1%} to {3:.1%}), and {4:.1%} of {5:,} test rows.",
            "정확도는 검증 데이터 {1:,}건에서 {0:.1%}({2:.1%}~{3:.1%}), 테스트 데이터 {5:,}건에서 {4:.1%}입니다.",
            *values,
        )
    classes = held_out["classes"].items()
    f1, label = min(
        ((each["f1"], label) for label, each in classes if each["support"] >= _FEWEST_IN_CLASS),
        default=(1, ""),
    )
    if f1 < held_out["metrics"]["macro_f1"] - _WEAKER:
        text += say(
            "Its weakest class is '{}' (F1 {:.2f}).", "가장 약한 클래스는 '{}'입니다(F1 {:.2f}).", label, f1
        )
    return text


def _title_scores(model: Result) -> Phrase:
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
    """The share that needs no review, or for titles the faults that a reader must look for."""
    metrics = model["metrics"]
    if "baselines" not in model:
        return automation_text(model["automation"], "micro_f1" in metrics)
    text = say(
        "A title comes with no confidence, so have a person read it before it is published.",
        "제목에는 확신도가 없으므로 내보내기 전에 사람이 읽어 봐야 합니다.",
    )
    if "incomplete_rate" not in metrics:
        return text
    return text + say(
        "On test, {:.0%} had a number or name that the body lacks, "
        "{:.0%} a tag that it lacks, and {:.0%} were incomplete.",
        "테스트에서 본문에 없는 숫자나 이름이 들어간 제목은 {:.0%}, "
        "근거 없는 말머리가 붙은 제목은 {:.0%}, 미완성인 제목은 {:.0%}였습니다.",
        *(metrics[key] for key in ("unsupported_rate", "unsupported_tag_rate", "incomplete_rate")),
    )


def what_changed(model: Result) -> Phrase:
    """What became of the latest version and why, and how it differs from the champion that it met."""
    promotion = model["promotion"]
    sentences = [_standing(promotion)] if promotion["version"] else []
    reasons = [] if promotion.get("guards") else [promotion["reason"]]  # the guards are shown as warnings
    sentences += map(translated, [*reasons, *promotion.get("changes", [])])
    return sum(sentences[1:], sentences[0])


def _standing(promotion: Result) -> Phrase:
    version = promotion["version"]
    if promotion["promoted"]:
        return say("Version {} is the champion.", "최신 버전(v{})이 챔피언입니다.", version)
    if promotion.get("guards"):
        text = say("Version {} is held by a guard;", "데이터 점검에 걸려 v{}의 승격을 보류했습니다.", version)
    else:
        text = say("Version {} was refused;", "최신 버전(v{})은 승격되지 않았습니다.", version)
    return text + say("{} stays champion.", "챔피언은 그대로 v{}입니다.", promotion["champion"])
