"""A package's README.md: how to run it, and its model card."""

import re
from collections import Counter
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.base.files import read_json
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.vectors import FILE as VECTORS_FILE
from pipeline.embeddings.vectors import Vectors
from pipeline.metrics import multi_label
from pipeline.packaging.origin import Origin
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.morpheme_weights import MorphemeWeights
from pipeline.text.labels import split_labels
from pipeline.workspace.vendor import stored_parts

TEMPLATES = Path(__file__).parent / "templates"
_MARKUP = re.compile(r"[\\`*_\[\]<>|&!~#$]")


def render(template: str, **values: Any) -> str:
    """Fill one of the package's templates. In Markdown, the filter `text` keeps users' words plain text."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda value: _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
    return environment.get_template(template).render(values)


@dataclass(frozen=True)
class Checked:
    texts: int
    largest_gap: float


def model_card(
    model: TrainedModel,
    service: dict[str, Any],
    columns: list[str],
    origin: Origin,
    libraries: list[str],
    checked: Checked,
) -> str:
    is_classifier = model.model.target == "label"
    return render(
        "README.md.j2",
        **service,
        kind=model.kind,
        language={"ko": "Korean", "en": "English"}[model.text.language],
        columns=columns,
        labels=model.model.labels if is_classifier else [],
        multilabel=is_classifier and model.model.decisions.multilabel,
        paths=model.levels.tree.paths if model.levels else {},
        counts=_class_counts(model),
        is_unmeasured=model.is_unmeasured,
        dataset=origin.dataset,
        trained=_trained_rows(model),
        scores=origin.scores,
        held_out=_held_out(model),
        caveat=model.model.caveat(),
        encoders=_encoders(model),
        kiwi_vectors=_holds_kiwi_vectors(model.folder),
        licences={library: _licence(library) for library in libraries},
        checked=checked,
    )


def _trained_rows(model: TrainedModel) -> int | None:
    return int(model.rows.trained.sum()) if model.rows else None


def _held_out(model: TrainedModel) -> dict[str, Any] | None:
    """The held-out score that the report gives, and the share of those rows that needed no review."""
    answers = model.held_out_answers
    if not (model.held_out and answers and answers.keys):
        return None
    metric, score = "accuracy", float(answers.correct().mean())
    if model.model.decisions.multilabel:
        _, wanted, given = multi_label.tables(np.array(answers.truth), np.array(answers.predicted))
        metric, score = "micro-F1", multi_label.micro_f1(wanted, given)
    coverage = None
    if model.curve and model.precision is not None:
        coverage = model.curve.coverage(model.precision)
    return {
        "rows": len(answers.keys),
        "method": model.held_out.method,
        "metric": metric,
        "score": score,
        "coverage": coverage,
    }


def _encoders(model: TrainedModel) -> list[str]:
    """The pretrained models whose weights it holds. One from a folder is named without its path."""
    names = []
    for folder, kind, settings in stored_parts(model.folder):
        if kind == "sentence":
            names.append(read_json(folder / "sentence.json")["encoder"]["name"])
        elif kind == "transformer":
            from pipeline.classify.transformer import ENCODERS

            names.append(settings.get("encoder") or ENCODERS[model.text.language])
        elif kind == "titles-pretrained":
            from pipeline.titles.pretrained import ENCODER_DECODERS

            names.append(settings.get("encoder") or ENCODER_DECODERS[model.text.language])
    return sorted({Path(name).name if Path(name).is_absolute() else name for name in names})


def _holds_kiwi_vectors(folder: Path) -> bool:
    """Whether the model or a member has them: whole in a network, or folded into a linear model's weights."""
    for path in folder.rglob("weights.npz"):
        with np.load(path) as arrays:
            if MorphemeWeights.among(arrays):
                return True
    return any(
        isinstance(Vectors.load(path.parent).subwords, Morphemes) for path in folder.rglob(VECTORS_FILE)
    )


def _licence(library: str) -> str:
    """As the library states it. Some put its whole text where others put a name."""
    stated: Any = metadata.metadata(library)
    classifiers = [
        c.rpartition(" :: ")[2] for c in stated.get_all("Classifier") or [] if c.startswith("License")
    ]
    named = (
        stated.get("License-Expression") or ", ".join(classifiers) or stated.get("License") or "not stated"
    )
    return named.strip().splitlines()[0]


def _class_counts(model: TrainedModel) -> dict[str, int]:
    """The rows of each class in the train part. Picked rows are no reference for drift, so a profile may lack them."""
    if not model.is_unmeasured or not model.rows:
        return model.profile().classes
    cells = (cell for cell, trained in zip(model.rows.labels, model.rows.trained, strict=True) if trained)
    return Counter(label for cell in cells for label in split_labels(cell))
