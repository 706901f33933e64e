"""Reading the main scores from a model's result, whether it classifies or writes titles, and showing them."""

from typing import Any

from pipeline.report.phrases import Phrase, say

Result = dict[str, Any]
"""One version's result.json, with what `results.gather` adds to it."""

MIN_ROWS = 30
"""A score on fewer rows is too uncertain to draw, or to choose by."""
MIN_ANSWERS = 10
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


def writes_titles(model: Result) -> bool:
    """Whether it is a title model, and not a classifier."""
    return "rougeL" in model["metrics"]


def is_multilabel(model: Result) -> bool:
    """Whether it is a classifier that gives a document several labels."""
    return "micro_f1" in model["metrics"]


def headline(scored: Result) -> float:
    """The main score among the `metrics` of a model, or of its `held_out`."""
    metrics = scored["metrics"]
    return next(metrics[key] for key in ("micro_f1", "accuracy", "rougeL") if key in metrics)


def score_name(model: Result) -> Phrase:
    """The name of the score that `headline` gives."""
    if writes_titles(model):
        return say("ROUGE-L", "ROUGE-L")
    return say("micro-F1", "마이크로 F1") if is_multilabel(model) else say("accuracy", "정확도")


def shown_score(model: Result, score: float) -> str:
    """Format one of a model's scores: a classifier's as 66.4%, and ROUGE as 0.412."""
    return f"{score:.3f}" if writes_titles(model) else f"{score:.1%}"


def points(difference: float) -> Phrase:
    """Format a difference between two shares, with its sign: +2.1 points."""
    return say("{:+.1f} points", "{:+.1f}%p", 100 * difference)


def held_out_score(model: Result) -> float:
    """The main score outside test, of a model that has `held_out_rows`."""
    return headline(model["held_out"]) if "held_out" in model else model["validation"]["rougeL"]


def held_out_rows(model: Result) -> int:
    """How many rows `held_out_score` is measured on. 0 for a result from a release that had no such score."""
    return (model.get("held_out") or model.get("validation") or {}).get("rows", 0)


def rouge_unit(model: Result) -> Phrase:
    """What a title model's ROUGE is counted over. An earlier release didn't record it."""
    if not (tokenizer := model.get("rouge_unit")):
        return say("the data set's tokens", "데이터셋의 토큰")
    return _TOKENS.get(tokenizer) or say("tokens of the {} tokenizer", "{} 토크나이저의 토큰", tokenizer)


def title_faults(models: list[Result]) -> dict[str, Phrase]:
    """The name of each fault rate that any of the models has, by its key. An earlier release measured fewer."""
    return {key: name for key, name in _TITLE_FAULTS.items() if any(key in m["metrics"] for m in models)}
