"""The data diff, the guards and the comparison, brought to one decision."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.base.messages import join_messages, message
from pipeline.metrics.drift import DriftWatch
from pipeline.promotion import guards
from pipeline.promotion.compare import Rules, compare
from pipeline.promotion.contender import Contender
from pipeline.promotion.decision import Decision
from pipeline.promotion.diff import UNMATCHED, DataDiff, class_counts, diff_rows, with_classes
from pipeline.promotion.marks import Marks
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import label_cell
from pipeline.text.identity import text_hashes
from pipeline.text.labels import indicators

_RECOGNIZED = 0.9
_CLEAR_SKILL = 5
_MOST_WATCHED = 5000


@dataclass(frozen=True)
class _Evidence:
    ours: Marks
    theirs: Marks
    tripped: list[str]


def decide(challenger: Contender, champion: Contender, rules: Rules) -> Decision:
    """Every row is judged by a prediction from a model that did not train on it. Test rows take no part."""
    target = champion.model.model.target
    if challenger.model.model.target != target:
        found = message(
            "other_target",
            "The champion predicts a {target}. Give this model a name of its own.",
            target=target,
        )
        return Decision(False, found, [found])
    ours, theirs = challenger.model.rows, champion.model.rows
    assert ours, "the challenger was trained by this release"
    diff = diff_rows(ours, theirs, target == "label") if theirs else _diff_without_keys(challenger, champion)
    if diff.added or diff.relabelled:
        rules = replace(rules, shortfall=0.0)  # new labels are a reason to accept another small loss
    evidence = (_classify if target == "label" else _write_titles)(challenger, champion, diff, rules)
    tripped = [*guards.shrinkage(diff), *guards.lost_classes(diff), *evidence.tripped]

    tuned_on = np.flatnonzero(champion.held_out != UNMATCHED)
    comparison = compare(evidence.ours, evidence.theirs, rules, tuned_on, cautious=not theirs)
    notes: list[str] = []
    if not theirs:
        notes.append(
            message(
                "champion_without_keys",
                "The champion was stored without row keys, so its rows are known only by their text.",
            )
        )
        if (share := _recognized(champion)) < _RECOGNIZED:
            doubt = message(
                "few_texts_found",
                "Only {share:.0%} of the champion's training texts are found, so its score may be too high.",
                share=share,
            )
            (notes if comparison.passed else tripped).append(doubt)
    held = [message("champion_held", "The champion is held."), *tripped] if tripped else []
    return Decision(
        comparison.passed and not tripped,
        join_messages([*held, comparison.reason, *notes]),
        tripped,
        diff.sentences(),
        _drift(champion),
        diff=_counts(diff),
        shortfall=comparison.shortfall,
    )


def decide_alone(challenger: Contender) -> Decision:
    """For a champion whose files are lost. Any model that has learned something is better than that."""
    record = challenger.record()
    tripped = list(guards.no_skill(record)) if record else []
    damaged = message("champion_damaged", "The champion's files are damaged.")
    return Decision(not tripped, join_messages([damaged, *tripped]), tripped)


def _classify(challenger: Contender, champion: Contender, diff: DataDiff, rules: Rules) -> _Evidence:
    """Both answer within the classes that both know."""
    known = {diff.merged.get(label, label) for label in champion.model.model.labels}
    classes = sorted(known & set(challenger.model.model.labels))
    if not classes:
        nothing = Marks(np.empty(0, int), np.empty((0, 1)), np.empty((0, 1)))
        return _Evidence(nothing, nothing, [])
    ours = challenger.answers(classes, {}, np.empty(0, int))
    others = np.setdiff1d(np.arange(len(champion.texts)), ours.rows)
    # In random order, since only so many are predicted and files are often sorted by class.
    shuffle = np.random.default_rng(0).permutation
    theirs = champion.answers(classes, diff.merged, np.concatenate([shuffle(ours.rows), shuffle(others)]))

    earlier = indicators(map(diff.renamed, champion.earlier_labels(theirs.rows)), classes)
    record, own_record = champion.record(), challenger.record()
    tripped = [
        *guards.spoiled_labels(diff, theirs, earlier),
        *guards.below_record(theirs, record, ours, _lacked(champion)),
    ]
    # On data that is too small or too hard for either, that is no news.
    if own_record and guards.skill(record or theirs) > _CLEAR_SKILL:
        tripped += guards.no_skill(own_record)
    monitor = challenger.model.manifest.settings.get("monitor", "accuracy")
    return _Evidence(ours.marks(monitor), theirs.marks(monitor), tripped)


def _write_titles(challenger: Contender, champion: Contender, diff: DataDiff, rules: Rules) -> _Evidence:
    rows = [np.flatnonzero(~each.trained) for each in (challenger, champion)]
    if len(shared := np.intersect1d(rows[0], rows[1])) >= rules.least_rows:
        rows = [shared, shared]
    ours = challenger.title_marks(rows[0], challenger.model)
    theirs = champion.title_marks(rows[1], challenger.model)
    score = theirs.score() if len(theirs.rows) else 0.0
    return _Evidence(
        ours, theirs, list(guards.titles_below_record(score, rules.title_record, len(theirs.rows)))
    )


def _lacked(champion: Contender) -> np.ndarray:
    """The positions of the documents that the champion neither trained nor chose its settings on."""
    return np.flatnonzero(~champion.trained & (champion.held_out == UNMATCHED))


def _diff_without_keys(challenger: Contender, champion: Contender) -> DataDiff:
    """Such a champion has kept only the hashes and the class counts of its train part."""
    rows = challenger.model.rows
    assert rows
    train = [
        cell
        for cell, part, used in zip(rows.labels, rows.parts, rows.trained, strict=True)
        if used and part == "train"
    ]
    diff = DataDiff((len(_training_hashes(champion.model)), len(train)))
    if champion.model.model.target != "label":
        return diff
    before, now = champion.model.profile().classes, class_counts(train)
    pairs = []
    if before.keys() - now.keys():  # what it predicts for its training rows stands in for their old labels
        trained = np.flatnonzero(champion.trained)
        said = champion.model.predict(champion.texts[i] for i in trained)
        pairs = [
            (label_cell(old), champion.documents.labels[i]) for old, i in zip(said, trained, strict=True)
        ]
    return with_classes(diff, before, now, list(pairs))


def _training_hashes(model: TrainedModel) -> np.ndarray:
    with np.load(model.folder / "trained_on.npz") as stored:
        return stored["hashes"]


def _recognized(champion: Contender) -> float:
    """The share of its training texts that are among today's. The others may be there under another text."""
    today = text_hashes([*champion.texts, *champion.documents.texts])
    return float(np.isin(_training_hashes(champion.model), today).mean())


def _drift(champion: Contender) -> list[str]:
    rows = _lacked(champion)
    rows = rows[:: len(rows) // _MOST_WATCHED + 1]
    watch = DriftWatch(champion.model.profile())
    added = champion.model.text([champion.texts[i] for i in rows])
    watch.add(replace(added, labels=[champion.documents.labels[i] for i in rows]))
    return watch.warnings()


def _counts(diff: DataDiff) -> dict[str, object]:
    return {
        "rows_added": diff.added,
        "rows_removed": diff.removed,
        "rows_relabelled": diff.relabelled,
        "classes_added": diff.new_classes,
        "classes_removed": diff.removed_classes,
        "classes_merged": diff.merged,
        "classes_shifted": diff.shifted_classes(),
    }
