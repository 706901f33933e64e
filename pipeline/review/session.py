"""The queues and the decisions on them: the core under the spreadsheet and the page."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pipeline.corpus.corrections import Task
from pipeline.review.item import Item
from pipeline.review.journal import CorrectionLog, JournalFile


class Session:
    """The queues depend on the prepared data and the model alone, and the corrections file says what is done.

    So a restart, a second tab and a spreadsheet all see the same rows and the same progress.
    """

    def __init__(
        self,
        file: JournalFile,
        check: list[Item],
        label: Iterator[Item],
        size: int,
        audit: Sequence[Item] = (),
    ) -> None:
        """The label queue is drawn `size` rows at a time."""
        self.file = file
        self.size = size
        self.queues: dict[Task, list[Item]] = {"check": check, "label": []}
        if audit:
            self.queues["audit"] = list(audit)
        self._undrawn = label
        self.has_more = True
        """Whether the label queue may have rows that are not drawn yet."""
        journal = file.read()
        while self.has_more and not self.waiting("label", journal):
            self.draw()

    def draw(self) -> None:
        """Lengthen the label queue."""
        drawn = list(islice(self._undrawn, self.size))
        self.queues["label"] += drawn
        self.has_more = len(drawn) == self.size

    def waiting(self, task: Task, journal: CorrectionLog) -> list[Item]:
        """The rows of a queue that are neither decided nor skipped, most urgent first."""
        return [item for item in self.queues.get(task, []) if not journal.decision_on(item.row)]

    def batch(self) -> list[Item]:
        """Every row to check, `size` rows to label, and then the audit."""
        journal = self.file.read()
        while self.has_more and len(self.waiting("label", journal)) < self.size:
            self.draw()
        to_label = self.waiting("label", journal)[: self.size]
        return self.waiting("check", journal) + to_label + self.waiting("audit", journal)
