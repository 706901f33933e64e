"""The first day in the report and the terminal: the groups in the text, and what to do next."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pipeline.base.files import read_json
from pipeline.base.messages import list_some, restore_messages
from pipeline.records import FIRST_DAY, FirstDay, GroupSummary
from pipeline.report.phrases import Phrase, say

_LISTED_CLASSES = 3
_TERMINAL_EXAMPLES, _TERMINAL_CHARACTERS = 2, 90


@dataclass(frozen=True)
class FirstDayEntry:
    """An entry of a data set that has too few random rows to measure a model."""

    name: str
    state: FirstDay
    promotion: dict[str, Any]
    is_tested: bool
    """Whether the source has a labelled test part, on which it was scored like any model."""

    @classmethod
    def read(cls, folder: Path) -> "FirstDayEntry | None":
        """From the entry's folder under reports/models. None for an entry that is past its first day."""
        details = folder / "details"
        if not (details / FIRST_DAY).exists():
            return None
        state = FirstDay.read(details / FIRST_DAY)
        promotion = restore_messages(read_json(folder / "promotion.json"))
        is_tested = state.trained and bool(read_json(details / "result.json")["test_documents"])
        return cls(folder.name, state, promotion, is_tested)

    def summary(self) -> dict[str, Any]:
        """Its object in summary.json, which has no score."""
        named = {"name": self.name, "dataset": self.state.dataset, "model": self.state.model}
        facts = self.state.model_dump(exclude={"format", "dataset", "model", "groups"})
        return {**named, "metrics": {}, "first_day": facts, "promotion": self.promotion}

    @classmethod
    def from_summary(cls, entry: dict[str, Any]) -> "FirstDayEntry":
        state = FirstDay(dataset=entry["dataset"], model=entry["model"], **entry["first_day"])
        return cls(entry["name"], state, entry["promotion"], is_tested=bool(entry["metrics"]))


def with_first_day(summary: list[dict[str, Any]], entries: list[FirstDayEntry]) -> list[dict[str, Any]]:
    """Add these entries to the objects of summary.json. One that was tested is there already."""
    by_name = {entry["name"]: entry for entry in summary}
    for entry in entries:
        by_name[entry.name] = entry.summary() | by_name.get(entry.name, {})
    return list(by_name.values())


def is_waiting(entry: dict[str, Any]) -> bool:
    """Whether an object of summary.json is of an entry that has no model yet."""
    return "first_day" in entry and not entry["first_day"]["trained"]


def leading_entry(entries: list[FirstDayEntry]) -> FirstDayEntry:
    """The one of a data set's entries that is furthest along."""
    return max(entries, key=lambda entry: (entry.state.trained, entry.state.model == "best"))


def status(name: str, state: FirstDay) -> Phrase:
    """What model there is so far."""
    if state.trained and state.answers:
        return say(
            "{} knows {:,} classes, from {:,} answers and the unlabelled rows.",
            "{} 모델은 클래스 {:,}개를 답변 {:,}건과 레이블 없는 데이터로 학습했습니다.",
            *(name, state.classes, state.answers),
        )
    if state.trained:
        return say(
            "{} knows {:,} classes, from their names and the unlabelled rows.",
            "{} 모델은 클래스 {:,}개를 이름과 레이블 없는 데이터만으로 학습했습니다.",
            *(name, state.classes),
        )
    if state.model != "best":
        return say(
            "{} waits for {:,} audited rows. An entry with `model: best` would train from the first answers.",
            "{} 모델은 점검 {:,}건이 모여야 학습합니다. `model: best` 항목은 첫 답변부터 학습합니다.",
            *(name, state.audits_needed),
        )
    return say(
        "There is no model yet. {} trains as soon as two classes have an answer, or are listed under `classes`.",
        "아직 모델이 없습니다. 클래스 두 개에 답변이 생기거나 `classes`에 이름을 적으면 {} 모델을 학습합니다.",
        name,
    )


def next_step(state: FirstDay) -> Phrase:
    """What to do in `munseo review`."""
    if not state.trained and not state.answers:
        return say(
            "Label the most typical row of each group, making classes as you go.",
            "그룹마다 가장 전형적인 문서에 레이블을 붙이면서 클래스를 만드세요.",
        )
    missing = max(state.audits_needed - state.audited, 1)
    return say(
        "There is no held-out score, and no precision is promised: rows that were picked can't measure a model. "
        "Label {:,} more random rows, under Measure on the page or as `audit` in a sheet.",
        "골라낸 문서로는 모델을 평가할 수 없어서 홀드아웃 점수도, 정밀도 보장도 아직 없습니다. "
        "'정확도 측정' 탭(시트에서는 audit 행)에서 무작위 문서 {:,}건에 레이블을 더 붙이세요.",
        missing,
    )


def unmatchable_warning(state: FirstDay) -> Phrase:
    return say(
        "These classes' names are not words, so they need a description or an answer: {}.",
        "이름이 단어가 아니어서 설명이나 답변이 필요한 클래스: {}.",
        ", ".join(state.unmatchable),
    )


def group_classes(group: GroupSummary) -> str:
    """A group's commonest labels, with their counts."""
    return ", ".join(f"{label} {count:,}" for label, count in list(group.classes.items())[:_LISTED_CLASSES])


def print_first_day(summary: list[dict[str, Any]], console: Console) -> None:
    """For each data set of summary.json that is on its first day, print where it stands and what to do next."""
    entries = [FirstDayEntry.from_summary(entry) for entry in summary if "first_day" in entry]
    for dataset in dict.fromkeys(entry.state.dataset for entry in entries):
        entry = leading_entry([entry for entry in entries if entry.state.dataset == dataset])
        state = entry.state
        lines: list[Phrase | str] = [unmatchable_warning(state)] if state.unmatchable else []
        lines += [next_step(state), f"Next: munseo review {dataset}, and then dvc repro."]
        if not state.answers:
            lines.append(f"To see the groups in the text: munseo discover {dataset}")
        console.print(f"\n{dataset}: {status(entry.name, state)}", style="bold", soft_wrap=True)
        console.print("".join(f"  {line}\n" for line in lines), soft_wrap=True)


def print_groups(groups: list[GroupSummary]) -> None:
    """Print each group's size, keywords and examples, and which groups no class covers."""
    has_labels = any(group.classes for group in groups)
    table = Table("Group", "Rows", "Keywords, and typical examples", box=box.SIMPLE_HEAD)
    if has_labels:
        table.add_column("Classes")
    for number, group in enumerate(groups, 1):
        described = Text(", ".join(group.keywords), "bold")
        for example in group.examples[:_TERMINAL_EXAMPLES]:
            cut = len(example) > _TERMINAL_CHARACTERS
            described.append(f"\n  {example[:_TERMINAL_CHARACTERS]}{'…' if cut else ''}", "not bold")
        cells = [Text(str(number)), Text(f"{group.size:,}"), described]
        if has_labels:
            classes = Text("no class covers it\n" if group.uncovered else "", "yellow")
            cells.append(classes.append(group_classes(group), "default"))
        table.add_row(*cells)
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 160)
    console.print(table)
    console.print(f"{sum(group.size for group in groups):,} documents in {len(groups):,} groups.")
    if uncovered := [str(number) for number, group in enumerate(groups, 1) if group.uncovered]:
        console.print(f"No class covers these groups: {list_some(uncovered, 20)}.")
