"""What to do next with a data set, the most urgent first."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pipeline.report.class_advice import merge_advice, parents_advice
from pipeline.report.findings import more_labels_help, more_labels_text
from pipeline.report.leakage import leakage_warning
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import MIN_ROWS, Result, held_out_rows, writes_titles
from pipeline.report.standing import missing_champion_note

_MAX_IMPROVEMENTS = 2


class Step(NamedTuple):
    text: Phrase
    code: str = ""
    """A command, or a line for params.yaml."""


def next_steps(chosen: Result, models: list[Result], card: dict[str, Any]) -> list[Step]:
    """List the steps: ending any hold, then ways to a better model, and then how to use this one."""
    improvements = _better_titles(chosen) if writes_titles(chosen) else _better_labels(chosen, models, card)
    return [*_holds(models), *list(improvements)[:_MAX_IMPROVEMENTS], _use(chosen)]


def _holds(models: list[Result]) -> Iterator[Step]:
    """How to end the hold on any entry's champion."""
    if held := [model for model in models if model["promotion"].get("guards")]:
        yield Step(
            say(
                "Fix the data and run again. If the change is intended, end the hold:",
                "데이터를 고친 뒤 다시 실행하세요. 의도한 변경이라면 직접 승격하세요:",
            ),
            "\n".join(f"munseo promote {model['name']}@{model['promotion']['version']}" for model in held),
        )


def _better_labels(chosen: Result, models: list[Result], card: dict[str, Any]) -> Iterator[Step]:
    if not chosen.get("demonstration") and (leakage := leakage_warning(chosen)):
        yield Step(leakage)
    if card.get("label_typos"):
        yield Step(
            say(
                "Some labels look like typos. The data card below has the line that fixes them.",
                "오타로 보이는 레이블이 있습니다. 고치는 방법은 아래 데이터 카드에 있습니다.",
            )
        )
    merging, grouping = merge_advice(chosen), parents_advice(chosen)
    if advice := [each for each in (merging, grouping) if each]:
        yield Step(sum(advice[1:], advice[0]) + say("The proposals are below.", "아래 제안을 확인하세요."))
    curve, unlabelled = chosen["held_out"]["learning_curve"], card["counts"].get("unlabelled")
    if held_out_rows(chosen) < MIN_ROWS:
        text, wants_labels = say("Label more rows.", "레이블을 더 모으세요."), True
    elif len(curve) > 1 and not merging:
        text, wants_labels = more_labels_text(curve), more_labels_help(curve)
    else:
        text, wants_labels = (
            say("Wrong labels hold a model back.", "잘못된 레이블은 성능을 떨어뜨립니다."),
            False,
        )
    if wants_labels and unlabelled:
        text += say(
            "Label the most useful of the {:,} unlabelled rows:",
            "레이블이 없는 {:,}건 중 가장 도움이 될 것부터 달아 보세요:",
            unlabelled,
        )
    elif wants_labels:
        text += say(
            "Add rows to the source, and check the doubtful labels:",
            "데이터를 추가하고, 의심스러운 레이블도 확인해 보세요:",
        )
    else:
        text += say("Check the doubtful labels:", "의심스러운 레이블을 확인해 보세요:")
    yield Step(text, f"munseo review {chosen['name']}")
    if not any(model["model"] == "best" for model in models):
        dataset = chosen["dataset"]
        yield Step(
            say(
                "Try best, which compares and combines several models. Add this under models in params.yaml:",
                "여러 모델을 비교해 조합하는 best도 써 보세요. params.yaml의 models 아래에 추가하면 됩니다:",
            ),
            f"{dataset}-best: {{model: best, dataset: {dataset}, features: none}}",
        )


def _better_titles(chosen: Result) -> Iterator[Step]:
    baseline = max(scores["rougeL"] for scores in chosen["baselines"].values())
    if chosen["test_documents"] < MIN_ROWS or chosen["interval"][0] <= baseline:
        yield Step(
            say(
                "Add articles with titles: it doesn't clearly beat the baselines yet.",
                "아직 기준선보다 뚜렷하게 낫지 않습니다. 제목이 있는 문서를 더 모으세요.",
            )
        )
    yield Step(
        say(
            "ROUGE can't tell whether a title reads well, so have people rate some:",
            "제목이 자연스러운지는 ROUGE로 알 수 없습니다. 사람에게 평가를 맡겨 보세요:",
        ),
        f"munseo ratings export {chosen['name']} --out sheet.xlsx",
    )


def _use(chosen: Result) -> Step:
    name, precision = model_argument(chosen), precision_option(chosen)
    return Step(
        say("Run it on a file, or package it for a service:", "파일에 적용하거나 서비스용으로 패키징하세요:"),
        f"munseo predict {name} FILE{precision}\nmunseo package {name} --out service{precision}",
    )


def model_argument(model: Result) -> str:
    """What a command calls the model that is in use: its champion, if it has one."""
    return model["name"] + ("@champion" if model["promotion"]["champion"] else "")


def precision_option(model: Result) -> str:
    """` --precision P`, unless the model in use is known to automate nothing at P."""
    automation = model.get("automation")
    if not automation or not (automation["coverage"] or missing_champion_note(model)):
        return ""
    return f" --precision {automation['precision']:g}"
