"""The sentences that lead a data set: which model to use, how good it is, and what it can do unattended."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.report.findings import automation_text
from pipeline.report.messages import term, translated
from pipeline.report.phrases import Phrase, listed, say
from pipeline.report.scores import (
    FEWEST_ROWS,
    Result,
    headline,
    held_out_rows,
    rouge_unit,
    score_name,
    title_faults,
)

_COMPARED = "to the champion's"  # in the reason of a promotion that compared two scores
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
            "It scores {2:.3f} against {3:.3f} on the {4:,} held-out rows in common.",
            "속도가 중요하다면 {0} 모델이 {1:,.0f}배 빠릅니다. "
            "공통 검증 데이터 {4:,}건에서 점수는 {2:.3f}(추천 모델은 {3:.3f})입니다.",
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
    held_out, multilabel = model["held_out"], "micro_f1" in model["metrics"]
    shown = "{:.3f}".format if multilabel else "{:.1%}".format
    text = say(
        "Its {0} is {1} on {2:,} held-out rows ({3} to {4}).",
        "{0}{5} {6} 데이터 {2:,}건에서 {1}({3}~{4})입니다.",
        score_name(model),
        shown(headline(held_out)),
        held_out["rows"],
        *map(shown, held_out["interval"]),
        "은" if multilabel else "는",
        term(held_out["method"]),
    )
    if model["test_documents"] < FEWEST_ROWS:
        text += _small_test(model)
    else:
        text += say(
            "On {1:,} test rows it is {0}.",
            "테스트 데이터 {1:,}건에서는 {0}입니다.",
            shown(headline(model)),
            model["test_documents"],
        )
    return sum(_weaknesses(held_out, multilabel), text)


def _weaknesses(held_out: Result, multilabel: bool) -> Iterator[Phrase]:
    classes = held_out["classes"]
    commonest = max(classes, key=lambda label: classes[label]["support"])
    share = classes[commonest]["support"] / held_out["rows"]
    if not multilabel and held_out["interval"][0] <= share:
        yield say(
            "That is not clearly better than always answering '{}' ({:.1%}).",
            "가장 흔한 '{}' 클래스로만 답할 때({:.1%})보다 뚜렷하게 낫지 않습니다.",
            commonest,
            share,
        )
    f1, label = min(
        ((each["f1"], label) for label, each in classes.items() if each["support"] >= _FEWEST_IN_CLASS),
        default=(1, ""),
    )
    if f1 < held_out["metrics"]["macro_f1"] - _WEAKER:
        yield say(
            "Its weakest class is '{}' (F1\xa0{:.2f}).",
            "가장 약한 클래스는 '{}'입니다(F1\xa0{:.2f}).",
            label,
            f1,
        )


def _small_test(model: Result) -> Phrase:
    return say(
        "A test part of {:,} is too small to say more.",
        "테스트 데이터는 {:,}건뿐이어서 판단할 수 없습니다.",
        model["test_documents"],
    )


def _title_scores(model: Result) -> Phrase:
    if model["test_documents"] < FEWEST_ROWS:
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
    """The share that needs no review, or for titles the faults that a reader must look for."""
    metrics = model["metrics"]
    if "baselines" not in model:
        return automation_text(model["automation"], "micro_f1" in metrics)
    text = say(
        "A title comes with no confidence, so have a person read it before it is published.",
        "제목에는 확신도가 없으므로 내보내기 전에 사람이 읽어 봐야 합니다.",
    )
    faults = [say("{} {:.1%}", "{} {:.1%}", name, metrics[key]) for key, name in title_faults([model])]
    if not faults or model["test_documents"] < FEWEST_ROWS:
        return text
    return text + say(
        "Faults in the test titles: {}.", "테스트 제목에서 나온 문제의 비율은 {}입니다.", listed(faults)
    )


def what_changed(model: Result) -> Phrase:
    """What became of the latest version and why, and how it differs from the champion that it met."""
    promotion = model["promotion"]
    sentences = [_standing(promotion)] if promotion["version"] else []
    if not promotion.get("guards"):  # the guards are shown as warnings
        sentences.append(_reason(model))
    sentences += map(translated, promotion.get("changes", []))
    return sum(sentences[1:], sentences[0])


def _reason(model: Result) -> Phrase:
    reason = translated(model["promotion"]["reason"])
    if _COMPARED not in reason.english:
        return reason
    if model["promotion"]["promoted"]:  # the reason was written while another was champion
        reason = replace(reason, english=reason.english.replace(_COMPARED, "to the previous champion's"))
    if model["model"] == "student":
        reason += say(
            "Both scores can be too high, as its teacher may have trained on those rows.",
            "교사 모델이 이 데이터를 학습했다면 두 점수 모두 실제보다 높게 나옵니다.",
        )
    return reason


def _standing(promotion: Result) -> Phrase:
    version = promotion["version"]
    if promotion["promoted"]:
        return say("Version {} is the champion.", "최신 버전(v{})이 챔피언입니다.", version)
    if promotion.get("guards"):
        text = say("Version {} is held by a guard;", "데이터 점검에 걸려 v{}의 승격을 보류했습니다.", version)
    else:
        text = say("Version {} was refused;", "최신 버전(v{})은 승격되지 않았습니다.", version)
    return text + say("{} stays champion.", "챔피언은 그대로 v{}입니다.", promotion["champion"])
