"""The fast linear model, taught by any other classifier."""

from dataclasses import replace
from typing import Literal

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.classify.base import HeldOutLogits
from pipeline.classify.linear.model import Linear
from pipeline.classify.linear.settings import LinearSettings
from pipeline.pretrained.cache import cached_in
from pipeline.runtime.model import TrainedModel
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext, SoftTargets
from pipeline.training.placement import predicting_device


class StudentSettings(LinearSettings):
    self_training: Literal[False] = False
    """A student has its teacher's labels for the unlabelled rows."""

    def word_sources(self, named_tokenizer: bool) -> list[bool]:
        """A student is for speed, so it takes morphemes only when told to."""
        return super().word_sources(False)

    def reads_unlabelled(self) -> bool:
        return True


class Student(Linear[StudentSettings]):
    settings_class = StudentSettings

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        """Train on the labels, and on the teacher's probabilities for the labelled and the unlabelled text."""
        if context.features is None:
            raise MunseoError(
                "A student needs a teacher.", "Set `features` to a classifier's name and `.model`."
            )
        teacher = TrainedModel.load(context.features)
        # The teacher may know the validation labels, and would pass them on through the rows of their groups.
        unlabelled = context.unlabelled().without(validation.groups)
        # An ensemble names no device.
        teacher.model.use_device(predicting_device({"device": "auto", **teacher.manifest.settings}))
        if not len(unlabelled):
            log.warning(
                "Every row has a label, so the student gains little. Add unlabelled text to the source."
            )
        documents = Documents.joined(train, unlabelled)
        log.info("Asking the teacher about %s documents.", f"{len(documents):,}")
        with cached_in(context.cache):
            scores = teacher.model.predict(teacher.text(documents.texts))
        soft = SoftTargets(documents, teacher.model.labels, scores)
        return super().learn(train, validation, replace(context, soft_targets=soft))
