"""Training `best`: try the candidates that fit the budget, combine those that help, and refit on all labels."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import numpy as np

from pipeline.base.compute import cores
from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.base.messages import message, restore_messages, with_messages
from pipeline.classify.base import Classifier, HeldOutLogits
from pipeline.classify.best.plan import Candidate, Situation, plan
from pipeline.classify.best.selection import select
from pipeline.classify.best.settings import BestSettings
from pipeline.classify.ensemble import TrainedMember, all_out_of_fold, write_members
from pipeline.classify.mean_vectors import pretraining_texts, train_skip_gram
from pipeline.models import model_class
from pipeline.pretrained.checks import UnknownWords
from pipeline.runtime.best import BestScorer
from pipeline.text.documents import Documents, Tokens
from pipeline.training.folds import COARSE_FOLDS
from pipeline.training.model import FitContext
from pipeline.training.placement import training_device

_HAN_SUBWORDS = {"ko": {"syllable_ngrams": (1, 4), "jamo_ngrams": (3, 5)}, "en": {}}


@dataclass
class Trial:
    """A row of candidates.json."""

    name: str
    note: str = ""
    kept: bool = False
    weight: float = 0.0
    score: float | None = None


class _OutOfTime(Exception):
    pass


class Best(Classifier[BestSettings], BestScorer):
    settings_class = BestSettings
    refits = True
    trials: list[dict]

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        labelled = Documents.joined(train, validation)
        trials, members = self._try_candidates(train, validation, labelled, context)
        documents, log_probs = self._held_out(members, labelled, validation)
        targets, monitor = self.targets(documents), self.settings.monitor
        weights = select(log_probs, targets, self.criterion, monitor)
        for member, own, weight in zip(members, log_probs, weights, strict=True):
            trial = trials[member.name]
            trial.score = self.criterion.validation_score(own, targets, monitor)
            trial.kept, trial.weight = bool(weight), float(weight / weights.sum())
            trial.note = trial.note or (
                "" if weight else message("adds_nothing", "it adds nothing to the others")
            )
            context.report({"validation_score": trial.score})
        kept = [member for member, weight in zip(members, weights, strict=True) if weight]
        self.assemble(list(kept), weights[weights > 0].tolist())
        self.trials = [asdict(trial) for trial in trials.values()]

        documents, log_probs = self._held_out(kept, labelled, validation)
        logits = np.tensordot(self.weights, log_probs, 1)
        score = self.criterion.validation_score(logits, self.targets(documents), monitor)
        context.report({"validation_score": score})
        self._tell(list(trials.values()), score, len(documents))
        if documents is validation:
            return HeldOutLogits(validation, logits, method="validation")
        return HeldOutLogits(labelled, logits, _combined_by_size(members, weights))

    def _try_candidates(
        self, train: Documents, validation: Documents, labelled: Documents, context: FitContext
    ) -> tuple[dict[str, Trial], list[TrainedMember]]:
        unlabelled = context.unlabelled()
        context = replace(
            context, unlabelled=lambda: unlabelled, multilabel=self.criterion.multilabel, refit=True
        )
        situation = Situation(
            context.language,
            len(labelled),
            len(validation),
            len(unlabelled),
            float(np.mean([len(text) for text in labelled.texts])),
            sum(map(len, unlabelled.texts)),
            len(self.labels),
            cores(),
            training_device(vars(self.settings)).startswith("cuda"),
        )
        budget = 60 * self.settings.minutes
        deadline, planned = monotonic() + budget, 0.0
        trials: dict[str, Trial] = {}
        members: list[TrainedMember] = []
        for candidate in plan(situation, self.settings):
            trial = trials[candidate.name] = Trial(candidate.name, candidate.unsuitable)
            if trial.note:
                continue
            left = min(budget - planned, deadline - monotonic())
            if members and candidate.seconds > left:
                minutes = math.ceil((candidate.seconds - left) / 60)
                trial.note = message(
                    "needs_more_minutes", "it needs about {minutes} more `minutes`", minutes=minutes
                )
                continue
            log.info("Trying %s.", candidate.name)
            planned += candidate.seconds
            try:
                members.append(self._fit(candidate, train, validation, context, deadline))
                trial.note = candidate.settings.get("encoder", "")
            except _OutOfTime:
                trial.note = message("out_of_minutes", "it ran out of `minutes`")
            except UnknownWords as error:
                if self.settings.encoder:  # the user's own choice is theirs to correct
                    raise
                trial.note = message("unknown_words", "the default encoder doesn't know this text's words")
                log.warning("%s Going on without an encoder.", error)
        return trials, members

    def _fit(
        self,
        candidate: Candidate,
        train: Documents,
        validation: Documents,
        context: FitContext,
        deadline: float,
    ) -> TrainedMember:
        def stop_if_late(row: dict[str, float]) -> None:
            if "train_loss" in row and monotonic() > deadline:
                raise _OutOfTime

        kind = model_class(candidate.kind)
        shared = self.settings.model_dump(include={"seed", "monitor", "class_weights"})
        model = kind(kind.settings_class.parse({**shared, **candidate.settings}, candidate.name))
        assert isinstance(model, Classifier)
        checkpoints = context.checkpoints and context.checkpoints / candidate.name / "kept"
        context = replace(context, report=stop_if_late, checkpoints=checkpoints)
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            if candidate.kind == "han":
                self._pretrain_words(train, validation, context, Path(scratch))
                context = replace(
                    context, features=Path(scratch), refit=False
                )  # it stops early on validation
            model.fit(train, validation, context)
        if candidate.copies and model.held_out.method != "out-of-fold":
            model.cross_validate(Documents.joined(train, validation), COARSE_FOLDS, context)
        return TrainedMember(candidate.name, candidate.kind, model)

    def _pretrain_words(
        self, train: Documents, validation: Documents, context: FitContext, folder: Path
    ) -> None:
        """Save word vectors for a network, in the tokens that it will read."""
        if callable(train.token_source):
            tokens = Tokens.from_lists(train.token_source(pretraining_texts(train, validation, context)))
        else:
            tokens = Documents.joined(train, context.unlabelled()).tokens
        train_skip_gram(tokens, width=100, seed=self.settings.seed, **_HAN_SUBWORDS[context.language]).save(
            folder
        )

    def _held_out(
        self, members: list[TrainedMember], labelled: Documents, validation: Documents
    ) -> tuple[Documents, np.ndarray]:
        """The documents that all these members held out, and their log-probabilities [members, documents, labels]."""
        documents = labelled if all_out_of_fold(members) else validation
        return documents, np.stack([member.held_out_log_probs(documents, self.labels) for member in members])

    def _tell(self, trials: list[Trial], score: float, documents: int) -> None:
        for trial in trials:
            if trial.score is None:
                log.info("  %s was skipped: %s.", trial.name, trial.note)
            else:
                outcome = f"kept, with a weight of {trial.weight:.2f}" if trial.kept else "not kept"
                log.info("  %s scores %.4f: %s.", trial.name, trial.score, outcome)
        log.info("Together they score %.4f on %s held-out documents.", score, f"{documents:,}")

    def write(self, folder: Path) -> None:
        write_members(folder, self.members, self.weights)
        write_json(folder / "candidates.json", [with_messages(trial) for trial in self.trials])

    def read(self, folder: Path) -> None:
        super().read(folder)
        self.trials = [restore_messages(trial) for trial in read_json(folder / "candidates.json")]


def _combined_by_size(members: list[TrainedMember], weights: np.ndarray) -> dict[int, np.ndarray]:
    """The learning curve's logits, from the kept members that measure one cheaply, or else from all that do."""
    curves = [(member.model.by_size, weight) for member, weight in zip(members, weights, strict=True)]
    curves = [(by_size, weight) for by_size, weight in curves if by_size]
    if not any(weight for _, weight in curves):
        curves = [(by_size, 1 / len(curves)) for by_size, _ in curves]
    sizes = curves[0][0] if curves else {}
    return {size: np.sum([weight * by_size[size] for by_size, weight in curves], axis=0) for size in sizes}
