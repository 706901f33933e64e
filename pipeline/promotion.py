"""Whether a new version of a model takes the champion's place."""

from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.metrics.classification import monitored
from pipeline.metrics.drift import DriftWatch
from pipeline.metrics.rouge import rouge_l, words
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import label_cell
from pipeline.text.documents import Documents


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    drift: list[str] = field(default_factory=list)


def _score(model: TrainedModel, documents: Documents, judge: TrainedModel) -> float:
    """Both versions are held to the new one's measure, though each reads the text in its own way."""
    given = model.predict(documents.texts)
    if model.model.target == "label":
        labels = [label_cell(answer) for answer in given]
        return monitored(judge.model.settings.monitor, np.array(documents.labels), np.array(labels))
    answers = [answer["title"] for answer in given]
    said, truth = judge.text(answers).tokens, judge.text([title or "" for title in documents.titles]).tokens
    return float(np.mean([rouge_l(words(said.flat(i)), words(truth.flat(i))) for i in range(len(documents))]))


def decide(
    new: TrainedModel, champion: TrainedModel, train: Documents, validation: Documents, least: int
) -> Decision:
    """Compare the two on the validation documents that neither was trained on."""
    if new.model.target != champion.model.target:
        return Decision(
            False,
            f"The champion predicts a {champion.model.target}. Give this model a name of its own.",
        )
    added = train.take(np.flatnonzero(~champion.trained_on(train.texts)))
    watch = DriftWatch(champion.profile())
    watch.add(replace(champion.text(added.texts), labels=added.labels))
    drift = watch.warnings()

    fair = validation.take(
        np.flatnonzero(~new.trained_on(validation.texts) & ~champion.trained_on(validation.texts))
    )
    if len(fair) < least:
        reason = f"Only {len(fair)} validation documents are new to both; `promotion_documents` is {least}."
        return Decision(False, reason, drift)
    ours, theirs = _score(new, fair, new), _score(champion, fair, new)
    reason = f"It scores {ours:.4f} to the champion's {theirs:.4f} on {len(fair):,} validation documents"
    return Decision(
        ours >= theirs, f"{reason}, with {len(added):,} training documents that the champion lacked.", drift
    )
