"""Training `best`: try the candidates that fit the budget, combine those that help, and refit on all labels."""

import math
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.base.messages import message, restore_messages, with_messages
from pipeline.classify.base import Classifier, HeldOutLogits
from pipeline.classify.best.plan import Candidate, DatasetStats, plan
from pipeline.classify.best.schedule import Schedule
from pipeline.classify.best.selection import Selector
from pipeline.classify.best.settings import BestSettings
from pipeline.classify.best.spread import train_spread
from pipeline.classify.best.training import OutOfTime, train_candidate
from pipeline.classify.ensemble import TrainedMember, all_out_of_fold, write_members
from pipeline.pretrained.checks import UnknownWords
from pipeline.runtime.best import BestScorer
from pipeline.runtime.decisions import MultiLabel
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext


@dataclass
class Trial:
    """A row of candidates.json."""

    name: str
    note: str = ""
    kept: bool = False
    weight: float = 0.0
    score: float | None = None


class Best(Classifier[BestSettings], BestScorer):
    settings_class = BestSettings
    refits = True
    keeps_listed_classes = True
    trials: list[dict]
    _stored_in: Path | None = None

    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        """With no validation documents nothing can be compared or calibrated, so `spread` is trained alone."""
        if len(validation):
            super().fit(train, validation, context)
            return
        member = train_spread(train, self.settings, context, measure=False)
        self.labels = member.model.labels
        self.criterion = member.model.criterion
        self.decisions = replace(member.model.decisions, temperature=1.0)
        if isinstance(self.decisions, MultiLabel):
            self.decisions.shift = 0.0  # like the temperature, the member has applied it
        self.assemble([member], [1.0])
        self.trials = [asdict(Trial(member.name, kept=True, weight=1.0))]

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        labelled, unlabelled = Documents.joined(train, validation), context.unlabelled()
        stats = DatasetStats.of(
            labelled, unlabelled, self.settings, context, len(validation), len(self.labels)
        )
        candidates = plan(stats, self.settings)
        trials = {candidate.name: Trial(candidate.name, candidate.unsuitable) for candidate in candidates}
        shared = replace(
            context, unlabelled=lambda: unlabelled, multilabel=self.criterion.multilabel, refit=True
        )
        members = self._try_candidates(candidates, trials, train, validation, shared)

        documents, log_probs = self._held_out(members, labelled, validation)
        targets, monitor = self.targets(documents), self.settings.monitor
        selector = Selector(log_probs, targets, self.criterion, monitor)
        accurate = chosen = selector.most_accurate()
        if self.settings.weigh_speed:
            costs = {candidate.name: candidate.predict_seconds for candidate in candidates}
            seconds = np.array([costs[member.name] for member in members])
            chosen = selector.worth_its_cost(accurate, seconds, stats.answering_seconds, documents.groups)
        weights = chosen.weights
        for number, member in enumerate(members):
            trial = trials[member.name]
            trial.score = self.criterion.validation_score(log_probs[number], targets, monitor)
            trial.kept, trial.weight = bool(weights[number]), float(weights[number] / weights.sum())
            if not trial.kept and accurate.weights[number]:
                trial.note = _too_slow(accurate.score, chosen.score)
            elif not trial.kept:
                trial.note = message("adds_nothing", "it adds nothing to the others")
            context.report({"validation_score": trial.score})
        kept = [member for member, weight in zip(members, weights, strict=True) if weight]
        self.assemble(list(kept), weights[weights > 0].tolist())
        self.trials = [asdict(trial) for trial in trials.values()]

        documents, log_probs = self._held_out(kept, labelled, validation)
        logits = np.tensordot(self.weights, log_probs, 1)
        score = self.criterion.validation_score(logits, self.targets(documents), monitor)
        context.report({"validation_score": score})
        self._log_outcome(list(trials.values()), score, len(documents))
        if documents is validation:
            return HeldOutLogits(validation, logits, method="validation")
        return HeldOutLogits(labelled, logits, _combined_by_size(members, weights))

    def _try_candidates(
        self,
        candidates: list[Candidate],
        trials: dict[str, Trial],
        train: Documents,
        validation: Documents,
        context: FitContext,
    ) -> list[TrainedMember]:
        """Train those that suit the data and fit the budget. The others' trials get a note that says why not."""
        schedule = Schedule(candidates, self.settings.minutes)
        members = []
        for candidate in candidates:
            trial = trials[candidate.name]
            if candidate.unsuitable:
                continue
            if short := schedule.seconds_short(candidate):
                minutes = math.ceil(short / 60)
                trial.note = message(
                    "needs_more_minutes", "it needs about {minutes} more `minutes`", minutes=minutes
                )
                continue
            schedule.start(candidate)
            log.info("Trying %s.", schedule.status())
            try:
                members.append(
                    train_candidate(candidate, self.settings, train, validation, context, schedule)
                )
                trial.note = candidate.settings.get("encoder", "")
            except OutOfTime:
                trial.note = message("out_of_minutes", "it ran out of `minutes`")
            except UnknownWords as error:
                if self.settings.encoder:  # the user's own choice is theirs to correct
                    raise
                trial.note = message("unknown_words", "the default encoder doesn't know this text's words")
                log.warning("%s Going on without an encoder.", error)
        return members

    def _held_out(
        self, members: list[TrainedMember], labelled: Documents, validation: Documents
    ) -> tuple[Documents, np.ndarray]:
        """The documents that all these members held out, and their log-probabilities [members, documents, labels]."""
        documents = labelled if all_out_of_fold(members) else validation
        return documents, np.stack([member.held_out_log_probs(documents, self.labels) for member in members])

    def _log_outcome(self, trials: list[Trial], score: float, documents: int) -> None:
        for trial in trials:
            if trial.score is None:
                log.info("  %s was skipped: %s.", trial.name, trial.note)
            else:
                outcome = (
                    f"kept, with a weight of {trial.weight:.2f}" if trial.kept else f"not kept: {trial.note}"
                )
                log.info("  %s scores %.4f: %s.", trial.name, trial.score, outcome)
        log.info("Together they score %.4f on %s held-out documents.", score, f"{documents:,}")

    def write(self, folder: Path) -> None:
        if self._stored_in:  # as a member of an ensemble. Its own members were opened only to predict
            shutil.copytree(self._stored_in / "members", folder / "members")
            shutil.copyfile(self._stored_in / "ensemble.json", folder / "ensemble.json")
        else:
            write_members(folder, self.members, self.weights)
        write_json(folder / "candidates.json", [with_messages(trial) for trial in self.trials])

    def read(self, folder: Path) -> None:
        super().read(folder)
        self._stored_in = folder
        self.trials = [restore_messages(trial) for trial in read_json(folder / "candidates.json")]


def _too_slow(with_it: float, without: float) -> str:
    return message(
        "too_slow",
        "it is left out for speed: the held-out score is {without:.1%}, and would be {with_it:.1%} with"
        " `weigh_speed: false`, at about ten times the cost of a prediction or more",
        with_it=with_it,
        without=without,
    )


def _combined_by_size(members: list[TrainedMember], weights: np.ndarray) -> dict[int, np.ndarray]:
    """The learning curve's logits, from the kept members that measure one cheaply, or else from all that do."""
    curves = [(member.model.by_size, weight) for member, weight in zip(members, weights, strict=True)]
    curves = [(by_size, weight) for by_size, weight in curves if by_size]
    if not any(weight for _, weight in curves):
        curves = [(by_size, 1 / len(curves)) for by_size, _ in curves]
    sizes = curves[0][0] if curves else {}
    return {size: np.sum([weight * by_size[size] for by_size, weight in curves], axis=0) for size in sizes}
