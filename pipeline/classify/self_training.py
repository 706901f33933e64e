"""A quick teacher that labels the unlabelled rows, so that any classifier can learn from them."""

import math
from dataclasses import replace

from pipeline.base.console import log
from pipeline.classify.base import Classifier
from pipeline.classify.ensemble import Ensemble, EnsembleSettings, TrainedMember
from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.settings import LinearSettings
from pipeline.classify.mean_vectors import MeanVectors, MeanVectorSettings
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext, SoftTargets

MAX_TAUGHT = 50_000


def teach(train: Documents, validation: Documents, context: FitContext, seed: int) -> SoftTargets | None:
    """Label the unlabelled rows by an ensemble of character n-grams and of vectors learned from all the text.

    The teacher is fitted on the labels that the student trains on and no others, so the student's
    held-out rows stay held out.
    """
    unlabelled = context.unlabelled().without(validation.groups)
    if not len(unlabelled):
        log.warning("`self_training` is on, but every row has a label, so it changes nothing.")
        return None
    stride = math.ceil(len(unlabelled) / MAX_TAUGHT)
    unlabelled = unlabelled.take(range(0, len(unlabelled), stride))
    quiet = replace(context, report=FitContext.report, checkpoints=None, named_tokenizer=False)
    models: dict[str, Classifier] = {
        "linear": Linear(LinearSettings(seed=seed, c=2, naive_bayes=False)),
        "mean-vectors": MeanVectors(MeanVectorSettings(seed=seed)),
    }
    teacher = Ensemble(EnsembleSettings())
    teacher.members = []
    for kind, model in models.items():
        model.fit(train, validation, quiet)
        teacher.members.append(TrainedMember(kind, kind, model))
    teacher.fit(train, validation, quiet)
    return SoftTargets(unlabelled, teacher.labels, teacher.predict(unlabelled))
