"""The paper's human evaluation: a blind sheet to fill in, and the table that filled sheets give."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.base.files import digest, read_versioned, write_json
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from pipeline.corpus.values import as_text
from pipeline.corpus.write import write_rows
from pipeline.runtime.precision import PrecisionCurve
from pipeline.titles.predictions import BASELINES, cut, read_predictions

FORMAT = 1
KEY_SUFFIX = ".key.json"
CRITERIA = {
    "readability": "readability (1 unreadable, 2 awkward, 3 reads well)",
    "relevance": "relevance (1 unrelated, 2 partly, 3 sums it up)",
}
SCORES = (1, 2, 3)
_GOOD = {"readability": 3, "relevance": 2}  # the least scores of a title that needs no review
_REFERENCES = {"true title": "title", **BASELINES}
_BODY_LETTERS = 3000
_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class SystemRatings:
    system: str
    scores: dict[str, list[int]]
    """Every rating, by criterion."""
    items: list[str] = field(default_factory=list)
    """The title that each rating is of."""
    confidence: list[float] = field(default_factory=list)
    """The confidence of each rating's title. Empty for a system that gives none."""

    def precision_curve(self) -> PrecisionCurve:
        """How often a title is rated good, at each threshold on its confidence. Its raters count as one group."""
        is_good = np.all([np.array(self.scores[name]) >= least for name, least in _GOOD.items()], axis=0)
        return PrecisionCurve.of(
            np.array(self.confidence), is_good, np.unique(self.items, return_inverse=True)[1]
        )

    def row(self) -> dict[str, Any]:
        """Its row of the table: each criterion's mean, and how often each score was given."""
        row: dict[str, Any] = {"system": self.system, "ratings": len(self.scores["readability"])}
        row |= {criterion: round(fmean(scores), 3) for criterion, scores in self.scores.items()}
        return row | {f"{c} {s}": scores.count(s) for c, scores in self.scores.items() for s in SCORES}


def export_sheet(models: Mapping[str, Path], sheet: Path, documents: int, seed: int) -> tuple[int, Path]:
    """Write the sheet and, beside it, its key. Returns the number of titles to rate, and the key's path."""
    key_path = sheet.with_name(sheet.name + KEY_SUFFIX)
    for path in (sheet, key_path):
        if path.exists():
            raise MunseoError(
                f"{path} exists, and ratings may depend on it.", "Choose another name, or move it."
            )
    tables = {
        name: {(row["id"], row["text"]): row for row in read_predictions(path, name)}
        for name, path in models.items()
    }
    first = next(iter(tables.values()))
    common = [document for document in first if all(document in table for table in tables.values())]
    if not common:
        raise MunseoError("These models have no test document in common.", "Name models of one data set.")
    rng = random.Random(seed)
    rows, items = [], {}
    for number, document in enumerate(rng.sample(common, min(documents, len(common))), 1):
        titles = {name: table[document]["generated"] for name, table in tables.items()}
        titles |= {name: first[document][column] for name, column in _REFERENCES.items()}
        authors = defaultdict(list)  # a title that several systems gave is rated once, for them all
        for system, title in titles.items():
            authors[title].append(system)
        for title in rng.sample(sorted(authors), len(authors)):
            # The letter keeps Excel from making a number of it.
            item = "t" + digest([document, titles, title, seed])[:10]
            models_rows = {name: tables[name][document] for name in authors[title] if name in tables}
            confidence = {name: row["confidence"] for name, row in models_rows.items() if "confidence" in row}
            items[item] = {"id": document[0], "systems": authors[title], "confidence": confidence}
            row = {"item": item, "document": number, "body": cut(document[1], _BODY_LETTERS), "title": title}
            rows.append(row | dict.fromkeys(CRITERIA.values()))
    write_rows(sheet, rows)
    write_json(key_path, {"format": FORMAT, "systems": [*tables, *_REFERENCES], "items": items})
    return len(rows), key_path


def _keys(sheets: Sequence[Path], key: Path | None) -> list[dict[str, Any]]:
    beside = {path for sheet in sheets for path in sheet.parent.glob("*" + KEY_SUFFIX)}
    paths = [key] if key else sorted(beside)
    if not paths:
        raise MunseoError(f"No key (*{KEY_SUFFIX}) lies beside {sheets[0]}.", "Name it with --key.")
    keys = [read_versioned(path, FORMAT) for path in paths]
    for path, stored in zip(paths, keys, strict=True):
        if not {"systems", "items"} <= stored.keys():
            raise MunseoError(
                f"{path} is not the key of a rating sheet.", "Name the one that `export` wrote."
            )
    return keys


def _cells(sheet: Path) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each row's place, item, and scores as typed."""
    for row in read_rows(sheet, ReadSettings(text="item", header=1)):
        where = f"{sheet}, row {row.number}"
        if row.problem:
            raise MunseoError(f"{where} can't be read ({row.problem}).", "Mend that row.")
        cells = {
            name.lower().split("(")[0].strip(): as_text(value).strip() for name, value in row.columns.items()
        }
        if absent := [criterion for criterion in CRITERIA if criterion not in cells]:
            raise MunseoError(
                f"{sheet} has no column '{absent[0]}'.", "Keep the columns that `export` wrote."
            )
        yield (
            where,
            row.text.strip(),
            {criterion: cells[criterion].removesuffix(".0") for criterion in CRITERIA},
        )


def read_sheets(
    sheets: Sequence[Path], key: Path | None = None, skip_blank: bool = False
) -> list[SystemRatings]:
    """The ratings of each system, from one sheet for each rater."""
    keys = _keys(sheets, key)
    items = {item: entry for stored in keys for item, entry in stored["items"].items()}
    found = {
        system: SystemRatings(system, {c: [] for c in CRITERIA})
        for stored in keys
        for system in stored["systems"]
    }
    allowed = {str(score) for score in SCORES}
    faults = []
    for sheet in dict.fromkeys(sheets):
        seen: set[str] = set()
        for where, item, scores in _cells(sheet):
            if skip_blank and not any(scores.values()):
                continue
            wrong = [f"{c} is {repr(s) if s else 'missing'}" for c, s in scores.items() if s not in allowed]
            if item not in items or item in seen:
                wrong = [f"the item '{item}' " + ("is there twice" if item in seen else "is not in the key")]
            seen.add(item)
            if wrong:
                faults.append(f"{where}: {' and '.join(wrong)}.")
                continue
            for system, confidence in items[item].get("confidence", {}).items():
                found[system].confidence.append(confidence)
            for system in items[item]["systems"]:
                found[system].items.append(item)
                for criterion, score in scores.items():
                    found[system].scores[criterion].append(int(score))
    if faults:
        more = [f"And {len(faults) - _FAULTS_SHOWN} more rows."] if len(faults) > _FAULTS_SHOWN else []
        remedy = "Give each title a 1, 2 or 3 in both columns; --skip-blank passes over rows with neither."
        raise MunseoError("\n".join([*faults[:_FAULTS_SHOWN], *more, remedy]))
    rated = [system for system in found.values() if system.scores["readability"]]
    if not rated:
        raise MunseoError("The sheets hold no ratings.", "Fill them in first.")
    return rated
