"""Putting a sheet's answers beside the decisions that stand, without losing either."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from pipeline.base.errors import MunseoError
from pipeline.corpus.corrections import Correction
from pipeline.review.answers import Answer, SheetAnswers, listed, read_answers
from pipeline.review.correction_log import CorrectionLog
from pipeline.text.labels import split_labels

MAX_CLOCK_ERROR = timedelta(seconds=5)
"""File systems round the time of a change, some to two seconds."""


@dataclass
class MergeResult:
    """What reading a sheet did. Each list has a sentence for each row."""

    counts: Counter[str] = field(default_factory=Counter)
    """The answers, by their effect in words."""
    not_saved: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    taken_back: list[str] = field(default_factory=list)
    not_taken_back: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)

    def warnings(self) -> list[str]:
        """One for each kind of effect that the reviewer may not expect, with all its rows."""
        rows_by_lead = {
            "These rows were decided differently since the sheet was written, and those decisions stand. "
            "`--replace` takes the sheet's answers instead.": self.not_saved,
            "These answers replace earlier decisions.": self.replaced,
            "These rows have no class in the sheet now, so their answers are taken back.": self.taken_back,
            "These rows are blank, but a sheet of this name answered them before. Those answers stand, as this "
            "may be an older or another person's copy. `--replace` takes them back.": self.not_taken_back,
            "These answers also relabel copies of their text that had another label.": self.copies,
        }
        return ["\n  ".join([lead, *rows]) for lead, rows in rows_by_lead.items() if rows]


def merge_answers(
    answers: SheetAnswers, corrections: CorrectionLog, reviewer: str = "", replace: bool = False
) -> MergeResult:
    """Add a sheet's answers to the corrections.

    A sheet holds only rows that had no decision when it was written. So a decision from anywhere else is a later
    one, and stands. A sheet may change its own answers: those from a file of its name, under the same reviewer.
    But a file that was last changed before they were read is an older copy, or another person's.

    Args:
        answers: What the sheet says.
        corrections: Receives the decisions.
        reviewer: Who filled the sheet in.
        replace: Whether the sheet wins wherever it differs.
    """
    merger = _Merger(answers, corrections, reviewer, replace)
    is_correction_only = all(corrections.decision_on(answer.row) for answer in answers.filled)
    answered = {answer.row.key for answer in answers.filled}
    for answer in answers.blank:
        if answer.row.key in answered or not (own := merger.own_answer(answer)):
            continue
        if replace or (is_correction_only and merger.may_change(answer)):
            merger.take_back(answer)
        else:
            merger.result.not_taken_back.append(f"Row {answer.number}: {_described(own)}")
    for answer in answers.filled:
        merger.result.counts[merger.save(answer) if answer.label else merger.skip(answer)] += 1
    return merger.result


class _Merger:
    """`save` and `skip` return their effect, in words."""

    def __init__(self, sheet: SheetAnswers, corrections: CorrectionLog, reviewer: str, replace: bool) -> None:
        self.sheet = sheet.name
        self.saved_at = sheet.saved_at
        self.corrections = corrections
        self.reviewer = reviewer
        self.replace = replace
        self.result = MergeResult()

    def own_answer(self, answer: Answer) -> Correction | None:
        """The label that stands for the row, if an earlier reading of this sheet gave it."""
        decision = self.corrections.decision_on(answer.row)
        if decision and decision.label and (decision.sheet, decision.reviewer) == (self.sheet, self.reviewer):
            return decision
        return None

    def may_change(self, answer: Answer) -> bool:
        """Whether the row's label came from this sheet, and the sheet was edited after that."""
        own = self.own_answer(answer)
        return own is not None and own.at < self.saved_at + MAX_CLOCK_ERROR

    def take_back(self, answer: Answer) -> None:
        if own := self.own_answer(answer):
            self.result.taken_back.append(f"Row {answer.number}: {_described(own)}")
        while own := self.own_answer(answer):
            self.corrections.undo(own.id, self.reviewer)

    def skip(self, answer: Answer) -> str:
        if self.replace or self.may_change(answer):
            self.take_back(answer)
        if self.corrections.decision_on(answer.row):
            return "saved before"
        self._decide(answer)
        return "skipped"

    def save(self, answer: Answer) -> str:
        row = answer.row
        earlier = self.corrections.decision_on(row)
        if earlier and earlier.label == answer.label:
            return "saved before"
        if earlier and earlier.label:
            both = f"Row {answer.number}: {_quoted(answer.label)} in the sheet, {_described(earlier)}"
            if not (self.replace or self.may_change(answer)):
                self.result.not_saved.append(both)
                return "not saved"
            self.result.replaced.append(both)
            effect = "replacing an earlier decision"
        elif not row.label:
            effect = "labelled"
        else:
            effect = "confirmed" if answer.label == row.label else "corrected"
        copies = self.corrections.dataset.copies_of(row)
        others = Counter(copy.label for copy in copies if copy.label not in (row.label, answer.label))
        if others:
            votes = ", ".join(f"{_quoted(label)} ×{count}" for label, count in others.items())
            self.result.copies.append(f"Row {answer.number}: {votes} to {_quoted(answer.label)}")
        self._decide(answer)
        return effect

    def _decide(self, answer: Answer) -> None:
        self.corrections.decide(answer.row, answer.label, answer.task, self.reviewer, self.sheet)


def refuse_to_overwrite(path: Path, corrections: CorrectionLog) -> None:
    """Raise unless the file is missing, or is a review sheet with nothing in it that would be lost."""
    if not path.exists():
        return
    try:
        answers = read_answers(path, corrections)
    except MunseoError:
        raise MunseoError(
            f"{path} exists, and is not a review sheet whose answers are saved.", "Choose another name."
        ) from None
    unsaved = [
        answer.number for answer in answers.filled if not _is_saved(answer, corrections)
    ] + answers.gone
    if unsaved:
        raise MunseoError(
            f"{path} has answers that are not saved yet ({listed(sorted(unsaved))}).",
            "Read it with --read first, or choose another name.",
        )
    if answers.relabelled:
        raise MunseoError(
            f"{path} may have answers in the column `label` ({listed(answers.relabelled)}), which is never read.",
            "Move them to `correct_label` and read it with --read, or choose another name.",
        )


def _is_saved(answer: Answer, corrections: CorrectionLog) -> bool:
    decision = corrections.decision_on(answer.row)
    return decision is not None and answer.label in (None, decision.label)


def _quoted(label: str | None) -> str:
    return " + ".join(f"'{name}'" for name in split_labels(label))


def _described(decision: Correction) -> str:
    """Such as `'환불' from the page`."""
    place = decision.sheet or ("the page" if decision.format > 1 else "an earlier review")
    return f"{_quoted(decision.label)} from {place}" + (
        f" by {decision.reviewer}" if decision.reviewer else ""
    )
