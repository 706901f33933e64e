"""The queues and the decisions on them: the core under the spreadsheet and the page."""

from collections.abc import Iterable
from itertools import islice

from pipeline.corpus.corrections import Task
from pipeline.review.check_queue import CHECK_BATCH
from pipeline.review.correction_log import CorrectionLog, CorrectionsFile
from pipeline.review.item import Item


class Session:
    """The queues of one review.

    They depend on the prepared data and the model alone, and the corrections file says what is done. So a
    restart, a second tab and a spreadsheet all see the same rows and the same progress.
    """

    def __init__(
        self,
        file: CorrectionsFile,
        check: Iterable[Item],
        label: Iterable[Item],
        size: int,
        audit: Iterable[Item] = (),
    ) -> None:
        """The queues `label` and `audit` are drawn `size` rows at a time, and `check` in larger batches."""
        self.file = file
        self.size = size
        self.queues: dict[Task, list[Item]] = {"check": [], "label": [], "audit": []}
        self._undrawn = {"check": iter(check), "label": iter(label), "audit": iter(audit)}
        corrections = file.read()
        for task in self.queues:
            self._draw_until(1, task, corrections)

    def has_more(self, task: Task) -> bool:
        """Whether a queue may have rows that are not drawn yet."""
        return task in self._undrawn

    def draw(self, task: Task) -> None:
        """Lengthen a queue, if it has more rows."""
        count = max(self.size, CHECK_BATCH) if task == "check" else self.size
        drawn = list(islice(self._undrawn.get(task, ()), count))
        self.queues[task] += drawn
        if len(drawn) < count:
            self._undrawn.pop(task, None)

    def waiting(self, task: Task, corrections: CorrectionLog) -> list[Item]:
        """The rows of a queue that are neither decided nor skipped, most urgent first."""
        return [item for item in self.queues[task] if not corrections.decision_on(item.row)]

    def batch(self) -> list[Item]:
        """A sheet's rows: up to `size` of each queue, and then the weaker doubts, up to `CHECK_BATCH` in all."""
        corrections = self.file.read()
        self._draw_until(CHECK_BATCH, "check", corrections)
        items = []
        for task in self.queues:
            self._draw_until(self.size, task, corrections)
            items += self.waiting(task, corrections)[: self.size]
        return items + self.waiting("check", corrections)[self.size : CHECK_BATCH]

    def _draw_until(self, count: int, task: Task, corrections: CorrectionLog) -> None:
        while self.has_more(task) and len(self.waiting(task, corrections)) < count:
            self.draw(task)
