"""`best`'s candidate for data that began with no labels: it learns from class names and spread answers."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.base.arrays import unit
from pipeline.base.console import log
from pipeline.classify.base import HeldOutLogits
from pipeline.classify.best.plan import SPREAD, DatasetStats, embedding_candidate
from pipeline.classify.best.settings import NO_ENCODER, BestSettings
from pipeline.classify.class_names import class_text
from pipeline.classify.criteria import criterion_for
from pipeline.classify.ensemble import TrainedMember
from pipeline.classify.kernel_ridge import Examples, VectorClassifier, fit_head
from pipeline.discover.neighbours import NeighbourGraph, Projection, sample_by_key
from pipeline.discover.spreading import soft_targets
from pipeline.models import model_class
from pipeline.pretrained.cache import cached_in
from pipeline.pretrained.checks import UnknownWords
from pipeline.runtime.decisions import MultiLabel, SingleLabel
from pipeline.runtime.kernel_head import KernelHead
from pipeline.text.documents import Documents
from pipeline.text.labels import indicators, split_labels
from pipeline.text.words import split_words
from pipeline.training.folds import Folds
from pipeline.training.model import FitContext, no_documents

_MAX_HEAD_ROWS = 5000  # unlabelled ones
_GAMMA, _RIDGE = 2.0, 0.3
_ANSWER_WEIGHT = 3.0
_UNCALIBRATED_TEMPERATURE = 0.12  # the head's outputs lie between about 0 and 1


@dataclass(frozen=True)
class Embedder:
    """A classifier that has no head yet, and can give the vectors of texts."""

    kind: str
    model: VectorClassifier


def open_embedder(documents: Documents, settings: BestSettings, context: FitContext) -> Embedder:
    """Get ready the vectors on which `best` spreads answers, and by which `discover` and `review` group texts.

    Args:
        documents: A data set's texts, or a sample of them. They choose the encoder, or train skip-gram vectors.
        settings: Those of a `best` entry.
        context: Its language, folders and cache are used.
    """
    candidate = embedding_candidate(DatasetStats.of(documents, no_documents(), settings, context), settings)
    kind = model_class(candidate.kind)
    shared = settings.model_dump(include={"seed", "monitor"})
    model = kind(kind.settings_class.parse({**shared, **candidate.settings}, candidate.name))
    assert isinstance(model, VectorClassifier)
    try:
        model.start(documents, no_documents(), replace(context, unlabelled=no_documents))
    except UnknownWords as error:
        if settings.encoder:  # the user's own choice is theirs to correct
            raise
        log.warning("%s Going on without an encoder.", error)
        return open_embedder(documents, settings.model_copy(update={"encoder": NO_ENCODER}), context)
    return Embedder(candidate.kind, model)


def text_vectors(documents: Documents, settings: BestSettings, context: FitContext) -> np.ndarray:
    """The vectors of `open_embedder`, [documents, width]."""
    with cached_in(context.cache):
        sample = documents.take(sample_by_key(documents.keys))
        return open_embedder(sample, settings, context).model.embed(documents)


def train_spread(
    labelled: Documents, settings: BestSettings, context: FitContext, measure: bool
) -> TrainedMember:
    """Fit a kernel head on the answers, and on soft targets for the unlabelled rows.

    Args:
        labelled: The rows with answers. There may be none, if the context lists classes.
        settings: Those of the `best` entry.
        context: Gives the unlabelled rows and the listed classes.
        measure: Whether to cross-validate and calibrate. That takes random rows among the labelled ones.
    """
    labels = sorted({*context.classes, *(label for cell in labelled.labels for label in split_labels(cell))})
    unlabelled = context.unlabelled()
    parts = labelled, unlabelled.take(sample_by_key(unlabelled.keys))
    documents = Documents.joined(*(replace(part, token_source=split_words) for part in parts))
    with cached_in(context.cache):
        embedder = open_embedder(documents.take(sample_by_key(documents.keys)), settings, context)
        model = embedder.model
        vectors = model.embed(documents)
        names = _name_vectors(model, labels, context.classes)
    problem = _Problem.of(vectors, indicators(documents.labels, labels), names, context.multilabel)
    model.labels = labels
    model.criterion = criterion_for(context.multilabel)
    model.head = problem.head(np.ones(len(documents), bool))
    if measure:
        model.calibrate(HeldOutLogits(labelled, _out_of_fold(problem, documents, len(labelled))))
    elif context.multilabel:
        middle = -0.5 / _UNCALIBRATED_TEMPERATURE
        model.decisions = MultiLabel(_UNCALIBRATED_TEMPERATURE, middle, [0.5] * len(labels))
    else:
        model.decisions = SingleLabel(_UNCALIBRATED_TEMPERATURE)
    return TrainedMember(SPREAD, embedder.kind, model)


def _name_vectors(model: VectorClassifier, labels: list[str], listed: dict[str, str]) -> np.ndarray:
    """[labels, width]: the vector of each listed class's name and description, and zeros for the other classes."""
    texts = [class_text(label, listed[label]) if label in listed else "" for label in labels]
    vectors = model.embed(Documents.of([text or "." for text in texts], split_words))
    return vectors * np.array([bool(text) for text in texts])[:, None]


@dataclass(frozen=True, eq=False)
class _Problem:
    """The rows, labelled ones first, as `soft_targets` takes them."""

    vectors: np.ndarray
    directions: np.ndarray
    graph: NeighbourGraph
    answers: np.ndarray
    names: np.ndarray
    multilabel: bool

    @classmethod
    def of(cls, vectors: np.ndarray, answers: np.ndarray, names: np.ndarray, multilabel: bool) -> "_Problem":
        project = Projection.fit(vectors)
        directions = project(vectors)
        has_name = np.count_nonzero(names, axis=1) > 0  # [labels]
        name_directions = project(names) * has_name[:, None]
        if has_name.sum() > 1:  # names are a kind of text of their own, and what they share says nothing
            name_directions[has_name] = unit(name_directions[has_name] - name_directions[has_name].mean(0))
        graph = NeighbourGraph.of(directions)
        return cls(vectors, directions, graph, answers.astype(np.float32), name_directions, multilabel)

    def head(self, used: np.ndarray) -> KernelHead:
        """Fit a head that has seen only the `used` rows, [rows] bool."""
        answers = self.answers[used]
        graph = self.graph.among(used)
        targets = soft_targets(self.directions[used], graph, answers, self.names, self.multilabel)
        is_answered = answers.any(axis=1)
        examples = Examples(self.vectors[used], targets, np.where(is_answered, _ANSWER_WEIGHT, 1))
        is_taught = is_answered | (np.cumsum(~is_answered) <= _MAX_HEAD_ROWS)
        return fit_head(examples.take(is_taught), _GAMMA, _RIDGE)


def _out_of_fold(problem: _Problem, documents: Documents, labelled: int) -> np.ndarray:
    """The labelled rows' logits, [labelled, labels]. A fold's groups are left out whole, unlabelled rows too."""
    numbers = Folds.of(documents).coarse().numbers[:labelled]
    logits = np.empty((labelled, problem.answers.shape[1]))
    for fold in np.unique(numbers):
        held_out = np.flatnonzero(numbers == fold)
        used = ~np.isin(documents.groups, documents.groups[held_out])
        logits[held_out] = problem.head(used).logits(problem.vectors[held_out])
    return logits
