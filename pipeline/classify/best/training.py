"""Training one of `best`'s candidates."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.base.console import part_of_job
from pipeline.classify.base import Classifier
from pipeline.classify.best.plan import SPREAD, Candidate
from pipeline.classify.best.schedule import Schedule
from pipeline.classify.best.settings import BestSettings
from pipeline.classify.best.spread import train_spread
from pipeline.classify.ensemble import TrainedMember
from pipeline.classify.mean_vectors import pretraining_texts, train_skip_gram
from pipeline.embeddings.vectors import Vectors
from pipeline.models import model_class
from pipeline.text.documents import Documents, Tokens
from pipeline.training.folds import COARSE_FOLDS
from pipeline.training.model import FitContext, Model

_HAN_SUBWORDS = {"ko": {"syllable_ngrams": (1, 4), "jamo_ngrams": (3, 5)}, "en": {}}


class OutOfTime(Exception):
    """The budget ended while a network was training."""


def train_candidate(
    candidate: Candidate,
    settings: BestSettings,
    train: Documents,
    validation: Documents,
    context: FitContext,
    schedule: Schedule,
) -> TrainedMember:
    """Fit the candidate, and its copies for the folds if it needs them."""

    if candidate.name == SPREAD:
        return train_spread(Documents.joined(train, validation), settings, context, measure=True)

    def after_epoch(row: dict[str, float]) -> None:
        if "train_loss" in row:
            schedule.finish_epoch()
            if schedule.is_over:
                raise OutOfTime

    def fit_fold(copy: Model, train: Documents, validation: Documents, context: FitContext) -> None:
        schedule.start_fold()
        copy.fit(train, validation, context)

    kind = model_class(candidate.kind)
    shared = settings.model_dump(include={"seed", "monitor", "class_weights"})
    model = kind(kind.settings_class.parse({**shared, **candidate.settings}, candidate.name))
    assert isinstance(model, Classifier)
    checkpoints = context.checkpoints and context.checkpoints / candidate.name / "kept"
    context = replace(context, report=after_epoch, checkpoints=checkpoints)
    with part_of_job(schedule.status), TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if candidate.kind == "han":
            _word_vectors(train, validation, context, settings.seed).save(Path(scratch))
            context = replace(context, features=Path(scratch), refit=False)  # it stops early on validation
        model.fit(train, validation, context)
        if candidate.copies and model.held_out.method != "out-of-fold":
            model.cross_validate(Documents.joined(train, validation), COARSE_FOLDS, context, fit_fold)
    return TrainedMember(candidate.name, candidate.kind, model)


def _word_vectors(train: Documents, validation: Documents, context: FitContext, seed: int) -> Vectors:
    """Vectors for a network, of the tokens that it will read."""
    if callable(train.token_source):
        tokens = Tokens.from_lists(train.token_source(pretraining_texts(train, validation, context)))
    else:
        tokens = Documents.joined(train, context.unlabelled()).tokens
    return train_skip_gram(tokens, width=100, seed=seed, **_HAN_SUBWORDS[context.language])
