"""Apply corrections to a data set.

The split is made from the source's own labels, and the corrections are laid over it. So no document changes
sides, and a row that was labelled from the queue stays in train. Only where the source has no labels to hold
out do audits make validation and test.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pipeline.corpus.audits import hold_out_audits
from pipeline.corpus.corrections import Correction, key_stem
from pipeline.corpus.duplicates import first_alike
from pipeline.corpus.index import ABSENT, DocumentIndex
from pipeline.corpus.keys import RowKeys, key_stems
from pipeline.corpus.plan import Plan
from pipeline.corpus.reviewed import Reviewed
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.split import TEST, TRAIN
from pipeline.text.labels import is_multilabel, split_labels
from pipeline.text.tree import LabelTree

_EXAMPLES = 5
# Why a correction is not applied, and what to do about it.
_PROBLEMS = {
    "changed": "the source's own label has changed since, and stands. `munseo review` asks again",
    "gone": "their rows are no longer in the data. A row without an id is known by its text",
    "held_out": "their rows are too close to a validation or test document, which would leak into train",
    "several_labels": "they have several labels. Set `label_separator` to allow that",
}


class Corrector:
    """Call `hide_queue_labels` before the split is planned, and `apply` after."""

    def __init__(
        self,
        corrections: Sequence[Correction],
        index: DocumentIndex,
        settings: DatasetSettings,
        tree: LabelTree | None = None,
    ) -> None:
        self.index = index
        self.settings = settings
        aliases = tree.aliases if tree else settings.rename
        self.corrections = [each.renamed(aliases) for each in corrections if each.label]
        self.reviewed = Reviewed()
        self.confirmed = 0
        self.problems: dict[str, list[str]] = defaultdict(list)
        """For each of `_PROBLEMS`, the corrections that have it, in words."""
        self._source_codes = index.rows["label"].copy()
        self._cells: list[str | None] = [*index.labels, None]
        self._hidden: set[int] = set()
        self._audited = np.zeros(len(index.rows), bool)
        self._rows_of_stem: dict[str, list[int]] = defaultdict(list)
        if self.corrections:
            stems = key_stems(index.rows["identity"])
            wanted = np.array([int(key_stem(each.key)[1:], 16) for each in self.corrections], np.uint64)
            for row in np.flatnonzero(np.isin(stems, wanted)).tolist():
                self._rows_of_stem[f"k{stems[row]:016x}"].append(row)

    def hide_queue_labels(self) -> None:
        """Labels from the queue may have been copied into the source. Those rows still must not join test."""
        rows = self.index.rows
        for correction in self.corrections:
            found = self._rows_of_stem[key_stem(correction.key)]
            if correction.task != "check" and all(map(self._source, found)):
                self._hidden.update(row for row in found if rows["part"][row] <= TRAIN)
        rows["label"][list(self._hidden)] = ABSENT

    def apply(self, plan: Plan, keys: RowKeys) -> None:
        """Change the labels in the index, and fill in `reviewed` and `problems`."""
        leaks = plan.near_held_out()
        labels = self.index.rows["label"]
        for row in self._hidden:
            labels[row] = ABSENT if leaks[row] else self._source_codes[row]
        copies = self._kept_copies(plan)
        for correction in self.corrections:
            found = self._rows_of_stem[key_stem(correction.key)]
            meant = [row for row in found if self._source(row) == correction.was]
            agreeing = [row for row in found if self._source(row) == correction.label]
            rows = sorted({copy for row in meant or agreeing or found for copy in copies[row]})
            # A copy in a given test part keeps its label: a model's opinion led to this decision.
            rows = [row for row in rows if plan.side[row] != TEST] or rows
            if not found:
                self._report("gone", correction)
            elif not rows or leaks[rows].any():
                self._report("held_out", correction)
            elif is_multilabel([correction.label]) and not self.settings.multi_label:
                self._report("several_labels", correction)
            else:
                stands = bool(meant or agreeing) or not self._source(rows[0])
                if not (meant or agreeing):
                    self._report_change(correction, self._source(rows[0]), stands)
                for row in rows:
                    self._record(row, keys.of(row), correction, stands)
        if self.corrections:
            plan.conflicted = plan.conflicts()
        if self._audited.any():
            hold_out_audits(plan, self._audited)
            leaks |= plan.near_held_out()
        self.reviewed.labelled = sorted(set(self.reviewed.labelled))
        self.reviewed.audited = sorted(keys.of(row) for row in np.flatnonzero(self._audited).tolist())
        if self.index.labels:
            self.reviewed.near_held_out = [keys.of(row) for row in np.flatnonzero(leaks & plan.kept).tolist()]

    def summary(self) -> dict[str, Any]:
        """The card's entry."""
        return {
            "labelled": len(self.reviewed.labelled),
            **({"audited": len(self.reviewed.audited)} if self.reviewed.audited else {}),
            "corrected": len(self.reviewed.corrected),
            "confirmed": self.confirmed,
            "not_applied": {kind: self.problems[kind] for kind in _PROBLEMS if self.problems[kind]},
        }

    def warnings(self) -> list[str]:
        """One for each kind of problem, with the first few corrections that have it."""
        leads = {kind: f"corrections are not applied: {reason}" for kind, reason in _PROBLEMS.items()}
        leads["erased"] = "corrections are applied, though the source's own label has been erased since"
        return [
            f"{len(found):,} {leads[kind]}. First: {'; '.join(found[:_EXAMPLES])}."
            for kind, found in self.problems.items()
            if found
        ]

    def _source(self, row: int) -> str | None:
        return self._cells[self._source_codes[row]]

    def _kept_copies(self, plan: Plan) -> dict[int, list[int]]:
        """For each row that a correction names, the kept rows with its text and its label in the source.

        Which of several duplicates is kept depends on their order, and they may have different ids.
        """
        named = [row for rows in self._rows_of_stem.values() for row in rows]
        if not named:
            return {}
        # Hidden labels were absent when duplicates were dropped.
        codes = self._source_codes.copy()
        codes[list(self._hidden)] = ABSENT
        group = first_alike(self.index.rows["text"] ^ codes.astype(np.uint64))
        members = defaultdict(list)
        for row in np.flatnonzero(np.isin(group, group[named]) & plan.kept).tolist():
            members[group[row]].append(row)
        return {row: members[group[row]] for row in named}

    def _record(self, row: int, key: str, correction: Correction, stands: bool) -> None:
        source = self._source(row)
        label = correction.label if stands else source
        self.index.rows["label"][row] = self.index.labels[label] if label else ABSENT
        if stands:
            self.reviewed.source_labels[key] = source
        elif correction.label:
            self.reviewed.changed[key] = correction.label
        if not source or row in self._hidden:
            if label and correction.task == "audit":
                self._audited[row] = True
            elif label:
                self.reviewed.labelled.append(key)
        elif label != source:
            self.reviewed.corrected[key] = source
        elif stands:
            self.confirmed += 1

    def _report(self, kind: str, correction: Correction, detail: str = "") -> None:
        self.problems[kind].append(f"{correction.key} {correction.text[:30]!r}{detail}")

    def _report_change(self, correction: Correction, source: str | None, erased: bool) -> None:
        was, now, decided = (_in_words(cell) for cell in (correction.was, source, correction.label))
        self._report(
            "erased" if erased else "changed", correction, f" (was {was}, now {now}, decided {decided})"
        )


def _in_words(cell: str | None) -> str:
    return " + ".join(f"'{label}'" for label in split_labels(cell)) or "no label"
