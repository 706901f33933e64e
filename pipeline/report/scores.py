"""Reading the main scores from a model's result, whether it classifies or writes titles."""

from typing import Any

from pipeline.report.phrases import Phrase, say

Result = dict[str, Any]

FEWEST_ROWS = 30
"""A score on fewer rows is too uncertain to draw, or to choose by."""
FEWEST_ANSWERS = 10
"""The precision of fewer answers is noise."""

_TOKENS = {
    "okt": say("Okt morphemes", "Okt 형태소"),
    "kiwi": say("Kiwi morphemes", "Kiwi 형태소"),
    "whitespace": say("words between spaces", "어절"),
}
_TITLE_FAULTS = {
    "unsupported_rate": say("number or name not in the body", "본문에 없는 숫자·이름"),
    "unsupported_tag_rate": say("tag not in the body", "근거 없는 말머리"),
    "incomplete_rate": say("incomplete", "미완성"),
    "repetition_rate": say("repetition", "단어 반복"),
}


def headline(scored: Result) -> float:
    """The main score among the `metrics` of a model, or of its `held_out`."""
    metrics = scored["metrics"]
    return next(metrics[key] for key in ("micro_f1", "accuracy", "rougeL") if key in metrics)


def score_name(model: Result) -> Phrase:
    """Of `headline`."""
    if "rougeL" in model["metrics"]:
        return say("ROUGE-L", "ROUGE-L")
    return say("micro-F1", "마이크로 F1") if "micro_f1" in model["metrics"] else say("accuracy", "정확도")


def held_out_score(model: Result) -> float:
    """Of a model that has `held_out_rows`."""
    return headline(model["held_out"]) if "held_out" in model else model["validation"]["rougeL"]


def held_out_rows(model: Result) -> int:
    """0 for a result from a release that had no held-out scores."""
    return (model.get("held_out") or model.get("validation") or {}).get("rows", 0)


def rouge_unit(model: Result) -> Phrase:
    """What a title model's ROUGE is counted over. An earlier release didn't record it."""
    if not (tokenizer := model.get("rouge_unit")):
        return say("the data set's tokens", "데이터셋의 토큰")
    return _TOKENS.get(tokenizer) or say("tokens of the {} tokenizer", "{} 토크나이저의 토큰", tokenizer)


def title_faults(models: list[Result]) -> list[tuple[str, Phrase]]:
    """The key and the name of each rate that any of them has. An earlier release measured fewer."""
    return [(key, name) for key, name in _TITLE_FAULTS.items() if any(key in m["metrics"] for m in models)]
