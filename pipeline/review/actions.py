"""What the review page can ask for and do."""

from threading import Lock
from typing import Any

from pydantic import BaseModel, Field

from pipeline.corpus.corrections import Correction, Task
from pipeline.corpus.values import as_name
from pipeline.review.advisor import Advisor
from pipeline.review.class_names import ClassNames
from pipeline.review.correction_log import CorrectionLog
from pipeline.review.dataset import Dataset
from pipeline.review.item import Item
from pipeline.review.leases import Leases
from pipeline.review.session import Session
from pipeline.text.labels import join_labels, split_labels

MAX_RECENT = 8
MAX_EXCERPT_LENGTH = 200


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
    tab: str = ""
    """Tells this tab from the others that are open."""
    reviewer: str = ""
    own: list[str] = Field(default_factory=list)
    """The ids of the latest decisions that this tab made, oldest first. It can undo only these."""


class Actions:
    """Each action is on the disk before it is answered, and answers with the page's new state."""

    def __init__(self, session: Session, advisor: Advisor | None, reviewer: str = "") -> None:
        """`reviewer` is recorded for a person who gives no name on the page."""
        self.session = session
        self.advisor = advisor
        self.reviewer = reviewer
        self._leases = Leases()
        self._drawing = Lock()

    def state(self, message: Message) -> dict[str, Any]:
        """The progress, and the row to show: the one with the message's key if it waits, or else a free one."""
        session = self.session
        dataset = session.file.dataset
        corrections = session.file.read()
        waiting = {task: session.waiting(task, corrections) for task in session.queues}
        task = message.task or next((task for task in waiting if waiting[task]), "label")
        item = self._leases.take(message.tab, waiting[task], message.key)
        recent = self._own_decisions(message, corrections)[:MAX_RECENT]
        return {
            "dataset": dataset.name,
            "multilabel": dataset.settings.multi_label,
            "separator": dataset.settings.label_separator or ",",
            "classes": corrections.classes(),
            "descriptions": list(dataset.listed_classes.items()),
            "paths": [[name, dataset.full_name(name)] for name in dataset.tree.paths] if dataset.tree else [],
            "reviewer": self.reviewer,
            "task": task,
            "progress": {task: self._progress(task, corrections) for task in session.queues},
            "has_more": session.has_more(task),
            "item": _describe_item(item, dataset) if item else None,
            "recent": [_describe_decision(decision) for decision in recent],
            "own": message.own,
        }

    def words(self, message: Message) -> dict[str, Any]:
        """A row's text with its telling words. Only a row that the model queued gets the model's opinion."""
        item = self._item(message)
        row = item.row
        if self.advisor and item.likely:
            given = split_labels(row.label)
            suggested = [name for name in item.likely if name in split_labels(item.suggested)]
            added = [name for name in suggested if name not in given]
            # Where no word speaks for the suggestion, those for the current label still help.
            for label in [*(added or suggested)[:1], *given[:1]]:
                pieces = self.advisor.telling_words(row.text, label, row.label)
                if any(weight for _, weight in pieces):
                    return {"label": label, "pieces": pieces}
        return {"label": None, "pieces": [(row.text, 0.0)]}

    def parse(self, message: Message) -> dict[str, Any]:
        """The classes that typed names stand for. It changes nothing."""
        return {"labels": _classes(message, self.session.file.read())}

    def decide(self, message: Message) -> dict[str, Any]:
        """Give a row the message's labels."""
        labels = _classes(message, self.session.file.read())
        if not labels:
            raise ActionRefused(400, "bad_request")
        if len(labels) > 1 and not self.session.file.dataset.settings.multi_label:
            raise ActionRefused(400, "one_class_only")
        return self._settle(message, join_labels(labels))

    def skip(self, message: Message) -> dict[str, Any]:
        """Take a row out of its queue, with no answer."""
        return self._settle(message, None)

    def undo(self, message: Message) -> dict[str, Any]:
        """Take back this tab's decision on a row, unless someone else's has replaced it."""
        item = self._item(message)
        with self.session.file.edit() as corrections:
            decision = corrections.decision_on(item.row)
            if not decision or decision.id not in message.own:
                raise ActionRefused(409, "not_yours")
            corrections.undo(decision.id, self._reviewer(message))
        return self.state(message.model_copy(update={"task": item.task}))

    def unskip(self, message: Message) -> dict[str, Any]:
        """Put a queue's skipped rows back, whoever skipped them."""
        with self.session.file.edit() as corrections:
            for item in self.session.queues[message.task or "label"]:
                while (decision := corrections.decision_on(item.row)) and not decision.label:
                    corrections.undo(decision.id, self._reviewer(message))
        return self.state(message)

    def more(self, message: Message) -> dict[str, Any]:
        """Draw another batch."""
        with self._drawing:
            self.session.draw(message.task or "label")
        return self.state(message)

    def leave(self, message: Message) -> dict[str, Any]:
        """Free the row of a tab that is closing."""
        self._leases.release(message.tab)
        return {}

    def _settle(self, message: Message, label: str | None) -> dict[str, Any]:
        item = self._item(message)
        with self.session.file.edit() as corrections:
            if corrections.decision_on(item.row):
                raise ActionRefused(409, "decided_elsewhere")
            decision_id = corrections.decide(item.row, label, item.task, self._reviewer(message))
        return self.state(message.model_copy(update={"key": None, "own": [*message.own, decision_id]}))

    def _reviewer(self, message: Message) -> str:
        return as_name(message.reviewer) or self.reviewer

    def _items(self, message: Message) -> dict[str, Item]:
        """By key. A row that is in two queues counts as in the one that the page shows."""
        queues = self.session.queues
        items = [item for queue in queues.values() for item in queue] + queues[message.task or "check"]
        return {item.row.key: item for item in items}

    def _item(self, message: Message) -> Item:
        if item := self._items(message).get(message.key or ""):
            return item
        raise ActionRefused(409, "queue_changed")

    def _progress(self, task: Task, corrections: CorrectionLog) -> dict[str, int]:
        decisions = [corrections.decision_on(item.row) for item in self.session.queues[task]]
        made = list(filter(None, decisions))
        done = sum(bool(decision.label) for decision in made)
        return {"done": done, "skipped": len(made) - done, "waiting": len(decisions) - len(made)}

    def _own_decisions(self, message: Message, corrections: CorrectionLog) -> list[Correction]:
        """This tab's decisions that stand on rows of these queues, newest first."""
        items = self._items(message)
        by_id = {each.id: each for each in corrections if each.key in items}
        return [by_id[decision_id] for decision_id in reversed(message.own) if decision_id in by_id]


def _classes(message: Message, corrections: CorrectionLog) -> list[str]:
    names = ClassNames(corrections)
    labels = list(dict.fromkeys(name for typed in message.labels for name in names.parse(typed)))
    if any(names.why_no_leaf(name) for name in labels if name not in names.known):
        raise ActionRefused(400, "not_a_leaf")
    return labels


def _describe_item(item: Item, dataset: Dataset) -> dict[str, Any]:
    return {
        "key": item.row.key,
        "text": item.row.text,
        "context": [[column, text] for column, text in item.row.context_cells().items() if text],
        "labels": split_labels(item.row.label),
        "suggested": split_labels(item.suggested),
        "reason": item.reason,
        "parent": dataset.reviewed.parent_only.get(item.row.key),
        "likely": list(item.likely.items()),
        "votes": [[split_labels(label), count] for label, count in item.votes.items()],
        "stands_for": item.stands_for,
        "examples": [text[:MAX_EXCERPT_LENGTH] for text in item.examples],
    }


def _describe_decision(decision: Correction) -> dict[str, Any]:
    return {
        "key": decision.key,
        "text": decision.text[:MAX_EXCERPT_LENGTH],
        "was": split_labels(decision.was),
        "label": split_labels(decision.label),
    }
