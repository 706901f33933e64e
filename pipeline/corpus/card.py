"""The data card: what a data set holds, and what is wrong with it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.base.messages import join_messages, list_some, message
from pipeline.corpus.documents import DatasetReader
from pipeline.corpus.index import ABSENT
from pipeline.corpus.labels import SEVERAL_LABELS, label_names
from pipeline.corpus.plan import Plan
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.split import TEST, VALIDATION
from pipeline.corpus.typos import label_typos, rename_line, similar_labels
from pipeline.corpus.values import PARTS, fold
from pipeline.text.clean import MASKS
from pipeline.text.garbled import looks_garbled
from pipeline.text.labels import split_labels
from pipeline.text.normalize import guess_language

FORMAT = 1
_MAX_LISTED = 10
_PLACEHOLDERS = {"nan", "null", "none", "na", "-", "?"}


def make_card(
    documents: DatasetReader,
    plan: Plan,
    rejected: Counter[str],
    sample: list[str],
    conflicts: dict[str, Counter[str]],
) -> dict[str, Any]:
    """The content of card.json.

    `sample` is texts from all over the set; `conflicts` is a few texts with the labels that they have.
    """
    settings = documents.settings
    kept = plan.kept
    rows, sides = plan.rows[kept], plan.side[kept]
    labelled = rows["label"] != ABSENT
    table = np.zeros((len(plan.index.labels), len(PARTS)), np.int64)
    np.add.at(table, (rows["label"][labelled], sides[labelled]), 1)
    sums: dict[str, NDArray[np.int64]] = {}
    for cell, code in plan.index.labels.items():
        for label in split_labels(cell):
            sums[label] = sums.get(label, 0) + table[code]
    classes = {
        label: dict(zip(PARTS, sums[label].tolist(), strict=True))
        for label in sorted(sums)
        if sums[label].any()
    }
    sizes = {label: sum(parts.values()) for label, parts in classes.items()}
    distinct_texts = _group_count(plan.groups.copies[kept])
    card = {
        "format": FORMAT,
        "language": settings.language or guess_language(sample),
        "clean": settings.clean.model_dump(),
        "counts": {
            "rows": len(rows) + rejected.total() + documents.filtered,
            "documents": len(rows),
            "rejected": rejected.total(),
            "filtered": documents.filtered,
            **{part: int((sides == side).sum()) for side, part in enumerate(PARTS)},
            **_counts_by_part("labelled", sides[labelled]),
            **_counts_by_part("unlabelled", sides[~labelled]),
            "titled": int(np.count_nonzero(rows["title"])),
        },
        "classes": classes,
        "has_titles": bool(rows["title"].any()),
        "split": {"method": plan.method if plan.made else None, "made": plan.made},
        "files": documents.files,
        "text_columns": documents.text_columns,
        "way_of_reading": documents.way_of_reading,
        "rejected": dict(sorted(rejected.items())),
        "lengths": {unit: _spread(rows[unit]) for unit in ("characters", "words")},
        "duplicates": {
            "dropped": rejected["duplicate"],
            "copies": len(rows) - distinct_texts,
            "near_copies": distinct_texts - _group_count(plan.groups.near_copies[kept]),
        },
        "conflicts": {
            "texts": len(np.unique(plan.rows["text"][plan.conflicted])),
            "examples": [{"text": text[:200], "labels": dict(labels)} for text, labels in conflicts.items()],
        },
        "leakage": {PARTS[side]: _leakage(plan, side) for side in (VALIDATION, TEST)},
        "similar_labels": similar_labels(sizes),
        "label_typos": label_typos(sizes),
    }
    found = [*_row_warnings(card), *_class_warnings(card, settings), *_text_warnings(card, sample)]
    return {**card, "warnings": [*documents.warnings, *plan.warnings, *found]}


def describe_parts(counts: dict[str, int]) -> str:
    """The size of each part, with labelled and unlabelled documents apart where there are both."""
    sizes = []
    for part in PARTS:
        labelled, unlabelled = counts[f"labelled_{part}"], counts[f"unlabelled_{part}"]
        mixed = f" ({labelled:,} labelled, {unlabelled:,} unlabelled)" if labelled and unlabelled else ""
        sizes.append(f"{counts[part]:,} {part}{mixed}")
    return ", ".join(sizes)


def _group_count(first_rows: NDArray[np.int64]) -> int:
    return int(np.count_nonzero(np.bincount(first_rows)))


def _counts_by_part(name: str, sides: NDArray[np.int8]) -> dict[str, int]:
    return {
        name: len(sides),
        **{f"{name}_{part}": int((sides == side).sum()) for side, part in enumerate(PARTS)},
    }


def _spread(values: NDArray[Any]) -> dict[str, int]:
    points = np.percentile(values, [0, 50, 95, 100]).round().astype(int).tolist()
    return dict(zip(("min", "median", "p95", "max"), points, strict=True))


def _leakage(plan: Plan, side: int) -> dict[str, int]:
    """How many documents of a side have their text, or else a near-copy of it, on an earlier side."""
    own = plan.kept & (plan.side == side)
    train = plan.kept & (plan.side < side)
    exact, near = (
        int(np.isin(keys[own], keys[train]).sum()) for keys in (plan.rows["text"], plan.groups.near_copies)
    )
    return {"exact": exact, "near": near - exact}


def _some(names: list[str]) -> str:
    return list_some([f"'{name}'" for name in names], _MAX_LISTED)


def _row_warnings(card: dict[str, Any]) -> Iterator[str]:
    counts = card["counts"]
    if faults := [
        f"{count:,} {reason}" for reason, count in card["rejected"].items() if reason != "duplicate"
    ]:
        yield message("rows_rejected", "Rows were rejected: {reasons}.", reasons=", ".join(faults))
    if SEVERAL_LABELS in card["rejected"]:
        yield message("several_labels", 'To learn several labels for a document, set `label_separator: ","`.')
    if card["classes"] and counts["unlabelled"]:
        yield message(
            "unlabelled_documents",
            "{count:,} documents have no label, so models learn only from their text. "
            "`munseo review` picks those most worth labelling.",
            count=counts["unlabelled"],
        )
    for part in card["split"]["made"]:
        if not counts[part]:
            yield message(
                "empty_part",
                "There are too few distinct documents or groups for a {part} part. Add data.",
                part=part,
            )
    for part, leaked in card["leakage"].items():
        if any(leaked.values()):
            yield message(
                "leaked_documents",
                "Of {count:,} {part} documents, {exact:,} also occur in the training data "
                "and {near:,} more have a near-copy there. The given split is kept.",
                count=counts[part],
                part=part,
                exact=leaked["exact"],
                near=leaked["near"],
            )


def _class_warnings(card: dict[str, Any], settings: DatasetSettings) -> Iterator[str]:
    classes = card["classes"]
    sizes = {label: sum(parts.values()) for label, parts in classes.items()}
    # A class of one row is usual among the first answers to `munseo review`.
    is_first_day = card["counts"]["unlabelled"] and not card["counts"]["labelled_validation"]
    learnable = {*settings.listed_classes, *(label for label in classes if classes[label]["train"])}
    if untrained := [label for label in classes if label not in learnable]:
        yield message(
            "classes_not_in_train",
            "Classes with no example in train can't be learnt: {classes}.",
            classes=_some(untrained),
        )
    if single := [label for label in sizes if sizes[label] == 1 and not is_first_day]:
        yield message(
            "single_example_classes", "Classes with a single example: {classes}.", classes=_some(single)
        )
    if placeholders := [label for label in sizes if fold(label) in _PLACEHOLDERS]:
        yield message(
            "placeholder_labels",
            "Labels that may mean 'no label' are classes as typed: {classes}.",
            classes=_some(placeholders),
        )
    if typos := card["label_typos"]:
        yield join_messages(
            message("label_typo", "The label '{rare}' may be a typo of '{usual}'.", rare=rare, usual=usual)
            for rare, usual in list(typos.items())[:_MAX_LISTED]
        )
        yield message(
            "fix_typos",
            "To fix that, put this in the data set's entry: {line}",
            line=rename_line(typos, settings.rename),
        )
    yield from _joined_label_warnings(set(sizes))
    if len(sizes) == 1 and not is_first_day:
        yield message(
            "one_class", "There is only one class, {label}. Check `label`.", label=_some(list(sizes))
        )
    if len(sizes) > max(20, sum(sizes.values()) / 2) and not is_first_day:
        yield message(
            "mostly_single_labels",
            "Most of the {count:,} labels occur once. Check that `label` is the right column.",
            count=len(sizes),
        )
    if sizes and (largest := max(sizes.values())) > 50 * min(sizes.values()):
        yield message(
            "uneven_classes",
            "Classes range from {smallest:,} to {largest:,} documents; judge by macro-F1.",
            smallest=min(sizes.values()),
            largest=largest,
        )
    if card["conflicts"]["texts"]:
        example = card["conflicts"]["examples"][0]
        yield message(
            "conflicting_labels",
            "{count:,} texts occur with conflicting labels, such as {text!r} ({labels}).",
            count=card["conflicts"]["texts"],
            text=example["text"][:40],
            labels=_some(list(example["labels"])),
        )


def _joined_label_warnings(labels: set[str]) -> list[str]:
    """For each mark that stands between labels within a class's name, a hint with an example."""
    examples: dict[str, str] = {}
    for label in sorted(labels):
        for mark in re.findall(r"[^\w\s]+|\s", label):
            if all(part.strip() in labels for part in label.split(mark)):
                examples.setdefault(mark, label)
        if re.fullmatch(r"\[.*,.*\]", label) and {f"[{name}]" for name in label_names(label, ",")} <= labels:
            examples.setdefault(",", label)
    return [
        message(
            "joined_label",
            "'{label}' is one class. If it is several labels, set `label_separator: {mark}`.",
            label=label,
            mark=json.dumps(mark, ensure_ascii=False),
        )
        for mark, label in examples.items()
    ]


def _text_warnings(card: dict[str, Any], sample: list[str]) -> list[str]:
    found: list[str] = []
    unmasked = [
        f"`clean.{setting}`"
        for setting, (pattern, _) in MASKS.items()
        if not card["clean"][setting] and any(map(pattern.search, sample))
    ]
    if unmasked:
        found.append(
            message(
                "personal_details",
                "The text seems to hold personal details. To hide them, turn on {settings}.",
                settings=" and ".join(unmasked),
            )
        )
    if sum(map(looks_garbled, sample)) > len(sample) / 20:
        found.append(
            message(
                "garbled_texts",
                "Many texts look garbled, as if once saved in the wrong encoding. Export the data again.",
            )
        )
    return found
