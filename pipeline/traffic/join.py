"""Join a request log to a data set: its texts become unlabelled rows, and its feedback labels them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from xxhash import xxh3_64_intdigest

from pipeline.base.files import atomic_file
from pipeline.base.messages import list_some, message
from pipeline.corpus.corrections import Correction, key_stem, renamed_label
from pipeline.corpus.documents import Document, Rejection
from pipeline.corpus.keys import Identity
from pipeline.corpus.labels import label_names
from pipeline.corpus.settings import DatasetSettings
from pipeline.text.clean import clean, clean_all
from pipeline.text.labels import join_labels, split_labels
from pipeline.text.tree import LabelTree
from pipeline.traffic.audits import Audit, audit_order, fair_sample
from pipeline.traffic.feedback import majority, match_feedback
from pipeline.traffic.log import Feedback, Log, Request, log_files, make_private_folder, read_log
from pipeline.traffic.rows import TRAFFIC_FILE, TrafficRows

MAX_ROWS = 20_000
"""Of the texts that have no label and are not drawn for an audit, only the latest join."""
MAX_TO_AUDIT = 2000
_MAX_LISTED = 5


def traffic_key(text: str) -> str:
    """The key of a cleaned text, whatever its spacing. No row of a source has it."""
    identity = "traffic\n" + "".join(text.split())
    return f"k{xxh3_64_intdigest(identity.encode(errors='replace')):016x}"


class Traffic:
    """A log on its way into a data set. Prepare calls `after` and then `corrections`; the rest follows those.

    Args:
        folder: The log.
        kept: A folder for the lines that must outlive the log's rotation: audited requests, and feedback.
        settings: The data set's.
        decisions: The reviewers' decisions that stand, oldest first.
    """

    def __init__(
        self, folder: Path, kept: Path, settings: DatasetSettings, decisions: Sequence[Correction]
    ) -> None:
        self._audits_file, self._feedback_file = kept / "audits.jsonl", kept / "feedback.jsonl"
        self.settings = settings
        self._rename = settings.rename
        live = read_log(log_files(folder))
        self.requests = live.requests
        """Those that the log still has, in order of time."""
        audited, with_feedback = read_log([self._audits_file]), read_log([self._feedback_file])
        self._log = Log.of(
            live.records() + audited.records() + with_feedback.records(),
            live.damaged + audited.damaged + with_feedback.damaged,
        )
        # Requests that are kept for their feedback are mostly mistakes, so no audit is drawn from them.
        self._auditable = Log.of([*live.requests, *audited.requests], []).requests
        self._feedback = match_feedback(self._log)
        self._unknown_classes: set[str] = set()
        self._from_feedback: set[str] = set()
        self._is_missing = not folder.is_dir()

        logged = list(dict.fromkeys(request.text for request in self._log.requests))
        cleaned = clean_all(logged, settings.clean)
        self.key_of = {text: traffic_key(now) for text, now in zip(logged, cleaned, strict=True)}
        """The key of each logged text."""
        self.text_of = {self.key_of[text]: now for text, now in zip(logged, cleaned, strict=True)}
        """The cleaned text of each key."""

        self._decisions = decisions
        self._decided = {traffic_key(each.text): each for each in decisions if each.label}
        self._own_keys = [key for key, each in self._decided.items() if key == key_stem(each.key)]
        for key in self._own_keys:  # a decision brings its text, so it needs no log
            self.text_of.setdefault(key, clean(self._decided[key].text, settings.clean))
        self._audited_at = self._audit_times()
        self._source_labels: dict[str, str] = {}
        self._to_audit: list[str] = []
        self._added: set[str] = set()

    def _audit_times(self) -> dict[str, datetime]:
        """When each audit of a request was answered. Its row may be the source's, if that has the text too."""
        first_automated = {}
        for request in reversed(self._auditable):
            if request.automated:
                first_automated[self.key_of[request.text]] = request.at
        return {
            key: decision.at
            for key, decision in self._decided.items()
            if decision.task == "audit" and key in first_automated and first_automated[key] <= decision.at
        }

    def after(self, source: Iterable[Document | Rejection]) -> Iterator[Document | Rejection]:
        """Yield the source's rows, and then one for each text of the log that the source has no label for."""
        for item in source:
            if isinstance(item, Document) and item.label and (key := traffic_key(item.text)) in self.text_of:
                self._source_labels.setdefault(key, item.label)
            yield item

        def is_open(key: str) -> bool:
            return bool(self.text_of[key].strip()) and key not in self._source_labels

        undecided = (key for key in audit_order(self.requests, self.key_of) if key not in self._decided)
        self._to_audit = list(islice(filter(is_open, undecided), MAX_TO_AUDIT))
        with_feedback = [self.key_of[request.text] for request in self._feedback.by_request]
        latest = islice(filter(is_open, self.latest_keys()), MAX_ROWS)
        self._added = set(filter(is_open, [*self._own_keys, *with_feedback, *self._to_audit, *latest]))
        for key in sorted(self._added):
            yield _document(key, self.text_of[key])

    def corrections(self, source_labels: Iterable[str], tree: LabelTree | None) -> list[Correction]:
        """The reviewers' decisions, and feedback in the form of decisions where there is none.

        Neither is a fair sample of the data: an audit is drawn from the automated requests alone. So all of them
        have the task `label`, which trains a model and doesn't score it.
        """
        self._rename = tree.aliases if tree else self.settings.rename
        decided = (renamed_label(each.label, self._rename) for each in self._decisions)
        classes = {label for cell in [*source_labels, *decided] for label in split_labels(cell)}
        classes.update(tree.paths if tree else self.settings.listed_classes)

        votes = defaultdict(list)
        for request, feedback in self._feedback.by_request.items():
            names = label_names(split_labels(feedback.label), self.settings.label_separator)
            label = renamed_label(join_labels(names), self._rename)
            unknown = set(split_labels(label)) - classes
            self._unknown_classes |= unknown
            if label and not unknown:
                votes[self.key_of[request.text]].append((request, label))
        self._from_feedback = (votes.keys() & self._added) - self._decided.keys()

        found = [
            Correction(key, "label", None, majority(votes[key]), self.text_of[key])
            for key in sorted(self._from_feedback)
        ]
        for decision in self._decisions:
            key = key_stem(decision.key)
            if key in self._source_labels:  # the source has taken a row of the log over
                continue
            is_of_request = key in self._added or traffic_key(decision.text) in self._audited_at
            found.append(replace(decision, task="label") if is_of_request else decision)
        return found

    def latest_keys(self) -> list[str]:
        """The keys of the log's texts, each once, the most recently requested first."""
        return list(dict.fromkeys(self.key_of[request.text] for request in reversed(self.requests)))

    def audits(self) -> list[Audit]:
        """The random sample of automated requests whose truth is known, in order of time. Feedback is no truth."""
        labels = self._source_labels | {key: decision.label for key, decision in self._decided.items()}
        truths = {
            key: truth for key, label in labels.items() if (truth := renamed_label(label, self._rename))
        }
        found = []
        for request in fair_sample(self._auditable, self.key_of, self._audited_at, truths):
            key = self.key_of[request.text]
            is_right = renamed_label(request.label, self._rename) == truths[key]
            found.append(Audit(request, key, truths[key], is_right))
        return found

    def rows(self, document_keys: dict[str, str]) -> TrafficRows:
        """Say what review must know. `document_keys` has the key of each text's document, by its `traffic_key`."""

        def documents(keys: Iterable[str]) -> list[str]:
            return [document_keys[key] for key in keys if key in document_keys]

        needs_review = {self.key_of[request.text]: request.needs_review for request in self.requests}
        return TrafficRows(
            requested=documents(self.latest_keys()),
            added=[key for key in sorted(self._added) if document_keys.get(key) == key],
            unsure=documents(key for key, is_unsure in needs_review.items() if is_unsure),
            to_audit=documents(self._to_audit),
            from_feedback=documents(sorted(self._from_feedback)),
        )

    def keep(self, audits: Sequence[Audit]) -> None:
        """Add the audited requests, and the feedback with its requests, to the files that outlive the log."""
        with_feedback = self._feedback.by_request
        _add_records(self._audits_file, [audit.request for audit in audits])
        _add_records(self._feedback_file, [*with_feedback, *with_feedback.values()])

    def counts(self) -> dict[str, int]:
        """For the data card."""
        return {
            "requests": len(self.requests),
            "rows": len(self._added),
            "feedback": len(self._from_feedback),
        }

    def warnings(self) -> Iterator[str]:
        """Say what could not be used."""
        if self._is_missing:
            yield message(
                "traffic_missing",
                "`traffic` names {folder}, which is no folder. Check it against the server's --log.",
                folder=self.settings.traffic,
            )
        if damaged := self._log.damaged:
            yield message(
                "traffic_damaged",
                "{count:,} lines of the log could not be read (first: {first}).",
                count=len(damaged),
                first=damaged[0],
            )
        if ids := self._feedback.unknown_ids:
            yield message(
                "feedback_unknown_id",
                "Feedback on {count:,} ids is not applied, since the log has no such request: {ids}.",
                count=len(ids),
                ids=_listed(ids),
            )
        if ids := self._feedback.reused_ids:
            yield message(
                "feedback_reused_id",
                "Feedback on {count:,} ids is not applied, since each was sent with several texts: {ids}. "
                "Send each text with an id of its own, or with none.",
                count=len(ids),
                ids=_listed(ids),
            )
        if self._unknown_classes:
            yield message(
                "feedback_unknown_class",
                "Feedback with a class that the data set lacks is not applied yet: {classes}. "
                "Add a new class to `classes`, and correct a misspelt one with `rename`.",
                classes=_listed(sorted(self._unknown_classes)),
            )


def _add_records(path: Path, new: Sequence[Request | Feedback]) -> None:
    """Write a private file again, with the records that it lacked."""
    earlier = read_log([path]).records()
    records = Log.of([*earlier, *new], []).records()
    if len(records) == len(earlier):
        return
    make_private_folder(path.parent)
    with atomic_file(path) as draft:
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(record.line() for record in records)
            file.flush()
            os.fsync(file.fileno())


def _document(key: str, text: str) -> Document:
    stem = int(key[1:], 16)
    identity = Identity(id=0, id_column=0, id_number=-1, content=stem, read_text=stem, cells=stem)
    return Document(
        id=key,
        text=text,
        label=None,
        title=None,
        body=None,
        part=None,
        split_value="",
        file=TRAFFIC_FILE,
        row=0,
        identity=identity,
        context=None,
    )


def _listed(names: Sequence[str]) -> str:
    return list_some([repr(name[:50]) for name in names], _MAX_LISTED)
