"""What the review page can ask for and do."""

from threading import Lock
from typing import Any

from pydantic import BaseModel, Field

from pipeline.corpus.corrections import Task
from pipeline.corpus.values import as_name
from pipeline.review.advisor import Advisor
from pipeline.review.class_names import ClassNames
from pipeline.review.item import Item
from pipeline.review.journal import CorrectionLog
from pipeline.review.session import Session
from pipeline.text.labels import join_labels, split_labels

_RECENT = 8


class ActionRefused(Exception):
    """`code` picks the sentence that the page shows, in its own language."""

    def __init__(self, status: int, code: str) -> None:
        self.status = status
        self.code = code


class Message(BaseModel):
    """What the page sends."""

    task: Task | None = None
    """The queue that it shows. Without one, the first that has rows waiting."""
    key: str | None = None
    labels: list[str] = Field(default_factory=list)


class Actions:
    """Each one is on the disk before it is answered."""

    def __init__(self, session: Session, advisor: Advisor) -> None:
        self.session = session
        self.advisor = advisor
        self._drawing = Lock()

    def state(self, message: Message) -> dict[str, Any]:
        """The progress, and the row to show: the one with the message's key if it waits, or else the next."""
        session = self.session
        dataset = session.file.dataset
        journal = session.file.read()
        waiting = {task: session.waiting(task, journal) for task in session.queues}
        task = message.task or next((task for task in waiting if waiting[task]), "label")
        shown = [item for item in waiting[task] if item.row.key == message.key] or waiting[task]
        return {
            "dataset": dataset.name,
            "multilabel": dataset.settings.multi_label,
            "classes": journal.classes(),
            "task": task,
            "progress": {task: self._progress(task, journal) for task in waiting},
            "has_more": session.has_more,
            "item": _describe(shown[0]) if shown else None,
            "recent": self._recent(journal),
        }

    def words(self, message: Message) -> dict[str, Any]:
        """A row's text with its telling words. Only a row that the model queued gets the model's opinion."""
        item = self._item(message)
        row = item.row
        given = split_labels(row.label)
        suggested = [name for name in item.likely if name in split_labels(item.suggested)]
        added = [name for name in suggested if name not in given]
        # Where no word speaks for the suggestion, those for the current label still help.
        for label in [*(added or suggested)[:1], *given[:1]] if item.likely else []:
            pieces = self.advisor.telling_words(row.text, label, row.label)
            if any(weight for _, weight in pieces):
                return {"label": label, "pieces": pieces}
        return {"label": None, "pieces": [(row.text, 0.0)]}

    def decide(self, message: Message) -> dict[str, Any]:
        typed = list(filter(None, map(as_name, message.labels)))
        if not typed or (len(typed) > 1 and not self.session.file.dataset.settings.multi_label):
            raise ActionRefused(400, "bad_request")
        return self._settle(message, typed)

    def skip(self, message: Message) -> dict[str, Any]:
        return self._settle(message, [])

    def undo(self, message: Message) -> dict[str, Any]:
        item = self._item(message)
        with self.session.file.edit() as journal:
            if decision := journal.decision_on(item.row):
                journal.undo(decision.id)
        return self.state(Message(task=item.task, key=item.row.key))

    def unskip(self, message: Message) -> dict[str, Any]:
        """Put a queue's skipped rows back."""
        with self.session.file.edit() as journal:
            for item in self.session.queues[message.task or "label"]:
                if (decision := journal.decision_on(item.row)) and not decision.label:
                    journal.undo(decision.id)
        return self.state(message)

    def more(self, message: Message) -> dict[str, Any]:
        with self._drawing:
            self.session.draw()
        return self.state(message)

    def _settle(self, message: Message, typed: list[str]) -> dict[str, Any]:
        item = self._item(message)
        with self.session.file.edit() as journal:
            if journal.decision_on(item.row):
                raise ActionRefused(409, "decided_elsewhere")
            names = ClassNames(journal)
            journal.decide(item.row, join_labels(names.find(name) or name for name in typed) or None)
        return self.state(Message(task=message.task))

    def _items(self) -> dict[str, Item]:
        return {item.row.key: item for queue in self.session.queues.values() for item in queue}

    def _item(self, message: Message) -> Item:
        if item := self._items().get(message.key or ""):
            return item
        raise ActionRefused(409, "queue_changed")

    def _progress(self, task: Task, journal: CorrectionLog) -> dict[str, int]:
        decisions = [journal.decision_on(item.row) for item in self.session.queues[task]]
        made = list(filter(None, decisions))
        done = sum(bool(decision.label) for decision in made)
        return {"done": done, "skipped": len(made) - done, "waiting": len(decisions) - len(made)}

    def _recent(self, journal: CorrectionLog) -> list[dict[str, Any]]:
        """The latest decisions on rows of these queues, newest first."""
        items = self._items()
        made = [
            each for each in journal if each.key in items and each == journal.decision_on(items[each.key].row)
        ]
        return [
            {
                "key": each.key,
                "text": each.text,
                "was": split_labels(each.was),
                "label": split_labels(each.label),
            }
            for each in reversed(made[-_RECENT:])
        ]


def _describe(item: Item) -> dict[str, Any]:
    return {
        "key": item.row.key,
        "text": item.row.text,
        "labels": split_labels(item.row.label),
        "suggested": split_labels(item.suggested),
        "reason": item.reason,
        "likely": list(item.likely.items()),
        "votes": [[split_labels(label), count] for label, count in item.votes.items()],
    }
