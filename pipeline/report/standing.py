"""What became of an entry's latest version, in a word and in sentences."""

from dataclasses import replace
from typing import Literal

from pipeline.base.messages import message_ids
from pipeline.report.messages import translated
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import Result, held_out_rows, held_out_score, shown_score

Outcome = Literal["champion", "held", "rolled back", "refused"]

_COMPARISONS = {"scores_above", "scores_level", "scores_below"}  # the ids of reasons that compare scores
OUTCOME_NAMES = {
    "champion": say("champion", "챔피언"),
    "held": say("held", "보류"),
    "rolled back": say("rolled back", "롤백됨"),
    "refused": say("refused", "승격 안 됨"),
}


def latest_outcome(promotion: Result) -> Outcome | None:
    """The latest version's standing, from promotion.json. None if it was not registered."""
    if not promotion["version"]:
        return None
    if promotion["promoted"]:
        return "champion"
    if promotion.get("guards"):
        return "held"
    return "rolled back" if "rolled_back" in message_ids(promotion["reason"]) else "refused"


def missing_champion_note(model: Result) -> Phrase | None:
    """Warn if the figures are the latest version's because the champion's result is not stored."""
    promotion = model["promotion"]
    if "latest" in model or promotion["champion"] in (None, promotion["version"]):
        return None
    return say(
        "These figures are of the latest version, {0}. The champion is version {1}, whose result is not "
        "stored here: `munseo evaluate {2}@champion FILE` scores it.",
        "이 수치는 최신 버전(v{0})의 것입니다. 챔피언(v{1})의 평가 결과는 여기에 없으니 "
        "`munseo evaluate {2}@champion FILE`로 확인하세요.",
        promotion["version"],
        promotion["champion"],
        model["name"],
    )


def what_changed(model: Result) -> Phrase:
    """Say what became of the latest version and why, and how it differs from the champion that it met."""
    promotion = model["promotion"]
    outcome = latest_outcome(promotion)
    sentences = [_standing(promotion, outcome)] if outcome else []
    if outcome not in ("held", "rolled back"):  # guards are shown as warnings
        sentences.append(_reason(model))
    elif held_out_rows(latest := model.get("latest", {})):
        score = shown_score(latest, held_out_score(latest))
        sentences.append(
            say(
                "Version {} scores {} on its own held-out rows.",
                "v{}의 자체 홀드아웃 점수는 {}입니다.",
                latest["version"],
                score,
            )
        )
    sentences += map(translated, promotion.get("changes", []))
    return sum(sentences[1:], sentences[0])


def _standing(promotion: Result, outcome: Outcome) -> Phrase:
    version, champion = promotion["version"], promotion["champion"]
    if outcome == "champion":
        return say("Version {} is the champion.", "최신 버전(v{})이 챔피언입니다.", version)
    if outcome == "rolled back":
        return say(
            "Version {} was rolled back; {} is champion again.",
            "최신 버전(v{})을 롤백해 챔피언은 다시 v{}입니다.",
            version,
            champion,
        )
    if outcome == "held":
        text = say("Version {} is held by a guard;", "데이터 점검에 걸려 v{}의 승격을 보류했습니다.", version)
    else:
        text = say("Version {} was refused;", "최신 버전(v{})은 승격되지 않았습니다.", version)
    return text + say("{} stays champion.", "챔피언은 그대로 v{}입니다.", champion)


def _reason(model: Result) -> Phrase:
    promotion = model["promotion"]
    reason = translated(promotion["reason"])
    if not _COMPARISONS & message_ids(promotion["reason"]):
        return reason
    if promotion["promoted"]:  # the reason was written while another version was champion
        reason = replace(reason, english=reason.english.replace("the champion", "the previous champion"))
    if model["model"] == "student":
        reason += say(
            "Both scores can be too high, as its teacher may have trained on those rows.",
            "교사 모델이 이 데이터를 학습했다면 두 점수 모두 실제보다 높게 나옵니다.",
        )
    return reason
