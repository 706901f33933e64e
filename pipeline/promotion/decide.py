"""Decide whether a challenger becomes the champion: diff the data, check the guards, and compare the scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.base.messages import join_messages, message
from pipeline.metrics.drift import DriftWatch, topic_drift
from pipeline.promotion import guards
from pipeline.promotion.compare import Comparison, compare
from pipeline.promotion.contender import Contender
from pipeline.promotion.decision import Decision
from pipeline.promotion.diff import DataDiff, class_counts, diff_rows, with_classes
from pipeline.promotion.matching import UNMATCHED
from pipeline.promotion.scores import Predictions, RowScores
from pipeline.promotion.texts import TextChange, TextScores
from pipeline.runtime.drift import MAX_TEXTS
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import label_cell
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes
from pipeline.text.labels import indicators, split_labels

_MIN_NEW_LABELS_SHARE = 0.01  # of the rows, for a challenger to get the benefit of the doubt
_MAX_UNLEARNABLE_SHARE = 0.2  # of the rows. A smaller batch draws only a warning
_MAX_LEAKED_SHARE = 0.2
_MIN_RECOGNIZED_SHARE = 0.9
_CLEAR_SKILL = 5  # standard errors above chance
_MAX_DRIFT_ROWS = 5000


@dataclass(frozen=True)
class Rules:
    min_rows: int
    """The fewest rows that a score may rest on, `promotion_documents`."""
    title_record: float | None = None
    """The validation ROUGE-L of a champion that writes titles."""
    earlier_texts: Callable[[], np.ndarray] = lambda: np.empty(0, np.uint64)
    """Loads the `text_hashes` of the data of the champions before this one."""
    picked: Sequence[int] = ()
    """The positions, among today's documents, of the rows that were labelled from the review queue."""


@dataclass(frozen=True)
class _Findings:
    """What the two models' predictions say about today's data."""

    guards: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_repair: bool = False
    """Whether the champion learned from broken text, so that no score of its own can defend it."""


@dataclass(frozen=True)
class _Evidence:
    challenger: RowScores
    champion: RowScores
    findings: _Findings = field(default_factory=_Findings)


def decide(challenger: Contender, champion: Contender, rules: Rules) -> Decision:
    """Promote the challenger if no guard trips and it scores as well as the champion.

    Every row is judged by a prediction from weights that never saw its group. Test rows take no part.
    """
    target = champion.model.model.target
    if challenger.model.model.target != target:
        found = message(
            "other_target",
            "The champion predicts a {target}. Give this model a name of its own.",
            target=target,
        )
        return Decision(False, found, [found])

    assert challenger.model.rows, "the challenger was trained by this release"
    texts = None
    if champion.model.rows:
        diff = diff_rows(challenger.model.rows, champion.model.rows, target == "label")
        texts = TextChange.of(champion, rules.earlier_texts)
        diff = replace(diff, texts_changed=texts.changed)
    else:
        diff = _diff_without_keys(challenger, champion)

    if target == "label":
        evidence = _classifier_evidence(challenger, champion, diff, texts)
        evidence = _without_picked_rows(evidence, rules, challenger.documents, diff)
    else:
        evidence = _title_evidence(challenger, champion, rules, texts)
    findings = evidence.findings
    tripped = [*guards.shrinkage(diff), *guards.lost_classes(diff), *findings.guards]

    # New labels are expected to help, so with them a loss within chance is more likely bad luck.
    tolerant = _has_new_labels(challenger, champion) and not findings.warnings
    comparison = compare(evidence.challenger, evidence.champion, rules.min_rows, tolerant)
    if findings.is_repair:
        repaired = message(
            "text_repaired", "The champion learned from broken text, which this export repairs."
        )
        comparison = Comparison(True, repaired)
    notes: list[str] = []
    warnings = list(findings.warnings)
    if not champion.model.rows:
        notes.append(
            message(
                "champion_without_keys",
                "The champion was stored without row keys, so its rows are known only by their text.",
            )
        )
        doubts = _unrecognized_texts(champion)
        if comparison.passed:
            notes += doubts
        else:
            tripped += doubts
    if not comparison.passed:
        warnings += _leaked_scores(champion)

    held = [message("champion_held", "The champion is held."), *tripped] if tripped else []
    return Decision(
        promoted=comparison.passed and not tripped,
        reason=join_messages([*held, comparison.reason, *notes]),
        guards=tripped,
        changes=diff.sentences(),
        drift=_drift(champion),
        warnings=[] if tripped else warnings,
        diff=_counts(diff),
        shortfall=comparison.shortfall,
    )


def decide_alone(challenger: Contender) -> Decision:
    """Decide without a champion, whose files are lost. Any model that has learned something is better than none."""
    record = challenger.record()
    tripped = list(guards.no_skill(record)) if record else []
    damaged = message("champion_damaged", "The champion's files are damaged.")
    return Decision(not tripped, join_messages([damaged, *tripped]), tripped)


def _classifier_evidence(
    challenger: Contender, champion: Contender, diff: DataDiff, texts: TextChange | None
) -> _Evidence:
    """Check the data within the classes that both classifiers know, and score them on all of today's."""
    known = {diff.merged.get(label, label) for label in champion.model.model.labels}
    todays_classes = challenger.model.model.labels
    shared_classes = sorted(known & set(todays_classes))
    if not shared_classes:
        return _Evidence(RowScores.empty(), RowScores.empty())
    ours, theirs = _predictions(challenger, champion, shared_classes, diff)
    findings = _check_data(challenger, champion, ours, theirs, shared_classes, diff, texts)

    their_record = champion.record()
    if texts and their_record and texts.is_remembered(theirs, their_record.score()):
        # The champion's own held-out predictions stand in. They get positions after today's rows, so that
        # `compare` finds no shared row, and scores each model on its own.
        theirs = replace(their_record, rows=their_record.rows + len(champion.texts))
    elif shared_classes != todays_classes:
        # In service the champion would get every row of a new class wrong.
        ours, theirs = _predictions(challenger, champion, todays_classes, diff)
    monitor = challenger.model.manifest.settings.get("monitor", "accuracy")
    return _Evidence(ours.row_scores(monitor), theirs.row_scores(monitor), findings)


def _predictions(
    challenger: Contender, champion: Contender, classes: list[str], diff: DataDiff
) -> tuple[Predictions, Predictions]:
    """The challenger's held-out predictions, and the champion's for the same rows first and then for others."""
    ours = challenger.predictions(classes, {}, np.empty(0, int))
    others = np.setdiff1d(np.arange(len(champion.texts)), ours.rows)
    # In random order, since only so many are predicted and files are often sorted by class.
    shuffle = np.random.default_rng(0).permutation
    wanted = np.concatenate([shuffle(ours.rows), shuffle(others)])
    return ours, champion.predictions(classes, diff.merged, wanted)


def _check_data(
    challenger: Contender,
    champion: Contender,
    ours: Predictions,
    theirs: Predictions,
    classes: list[str],
    diff: DataDiff,
    texts: TextChange | None,
) -> _Findings:
    """Run the guards that look at the two classifiers' predictions, `ours` and `theirs`, over `classes`."""
    their_record, our_record = champion.record(), challenger.record()
    their_score = their_record.score() if their_record else None
    text_scores = None
    if their_record and our_record:
        text_scores = TextScores(theirs, ours, their_record.score(), our_record.score())
    earlier_labels = indicators(map(diff.renamed, champion.earlier_labels(theirs.rows)), classes)
    tripped = list(guards.spoiled_labels(diff, theirs, earlier_labels))
    warnings: list[str] = []
    is_repair = texts is not None and texts.is_repair(text_scores)
    if not is_repair:
        tripped += texts.guards(text_scores) if texts else []
        tripped += guards.below_record(theirs, their_score)
        added = champion.lacked()
        unlearnable = guards.unlearnable_rows(theirs.on(added), ours.on(added), their_score)
        if len(ours.on(added)) >= _MAX_UNLEARNABLE_SHARE * len(ours):
            tripped += unlearnable
        else:
            warnings += unlearnable
    # On data that is too small or too hard for either model, a lack of skill is no news.
    if our_record and (their_record or theirs).skill() > _CLEAR_SKILL:
        tripped += guards.no_skill(our_record)
    return _Findings(tripped, warnings, is_repair)


def _without_picked_rows(
    evidence: _Evidence, rules: Rules, documents: Documents, diff: DataDiff
) -> _Evidence:
    """Leave out the rows that were picked for the champion's doubts, since they would flatter any other model.

    Those of a new class stay: they may be all that shows what the champion can't answer. All stay if too few
    other rows would be left to compare on.
    """
    new_classes = set(diff.new_classes)
    biased = [row for row in rules.picked if new_classes.isdisjoint(split_labels(documents.labels[row]))]
    ours, theirs = (
        each.on(np.setdiff1d(each.rows, biased)) for each in (evidence.challenger, evidence.champion)
    )
    if min(len(ours.rows), len(theirs.rows)) < rules.min_rows:
        return evidence
    return replace(evidence, challenger=ours, champion=theirs)


def _title_evidence(
    challenger: Contender, champion: Contender, rules: Rules, texts: TextChange | None
) -> _Evidence:
    """Let both title models write for the documents that neither trained on, if there are enough."""
    our_rows, their_rows = np.flatnonzero(~challenger.trained), np.flatnonzero(~champion.trained)
    shared = np.intersect1d(our_rows, their_rows)
    if len(shared) >= rules.min_rows:
        our_rows = their_rows = shared
    ours = challenger.title_scores(our_rows, challenger.model)
    theirs = champion.title_scores(their_rows, challenger.model)
    if texts and texts.is_repair():
        return _Evidence(ours, theirs, _Findings(is_repair=True))
    tripped = list(texts.guards()) if texts else []
    score = theirs.score() if len(theirs.rows) else 0.0
    tripped += guards.titles_below_record(score, rules.title_record, len(theirs.rows))
    return _Evidence(ours, theirs, _Findings(tripped))


def _has_new_labels(challenger: Contender, champion: Contender) -> bool:
    """Whether enough rows were added, labelled or corrected since the champion was trained."""
    if not champion.model.rows:
        return False
    today = challenger.documents.labels
    earlier = champion.earlier_labels(np.arange(len(today)))
    relabelled = np.array([now != before for now, before in zip(today, earlier, strict=True)])
    is_new = relabelled | (champion.matches == UNMATCHED)
    return bool(is_new.mean() >= _MIN_NEW_LABELS_SHARE)


def _leaked_scores(champion: Contender) -> list[str]:
    """Warn of a champion that stays although its own held-out scores can't be trusted."""
    if champion.leaked.mean() <= _MAX_LEAKED_SHARE:
        return []
    warning = message(
        "champion_leaked",
        "The champion was cross-validated without today's groups, so its scores and its precision may be "
        "too high. To replace it with a version whose figures hold, use `munseo promote`.",
    )
    return [warning]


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
        trained = np.flatnonzero(champion.trained).tolist()
        said = champion.model.predict(champion.texts[i] for i in trained)
        pairs = [
            (label_cell(old), champion.documents.labels[i]) for old, i in zip(said, trained, strict=True)
        ]
    return with_classes(diff, before, now, list(pairs))


def _training_hashes(model: TrainedModel) -> np.ndarray:
    with np.load(model.folder / "trained_on.npz") as stored:
        return stored["hashes"]


def _unrecognized_texts(champion: Contender) -> list[str]:
    """Doubt a champion without keys whose training texts are not found. They may be there in another form."""
    today = text_hashes([*champion.texts, *champion.documents.texts])
    share = float(np.isin(_training_hashes(champion.model), today).mean())
    if share >= _MIN_RECOGNIZED_SHARE:
        return []
    doubt = message(
        "few_texts_found",
        "Only {share:.0%} of the champion's training texts are found, so its score may be too high.",
        share=share,
    )
    return [doubt]


def _drift(champion: Contender) -> list[str]:
    rows = champion.lacked()
    rows = rows[:: len(rows) // _MAX_DRIFT_ROWS + 1]
    watch = DriftWatch(champion.model.profile())
    added = champion.model.text([champion.texts[i] for i in rows])
    watch.add(replace(added, labels=[champion.documents.labels[i] for i in rows]))
    topic = topic_drift(champion.model.topics, added.texts[:: len(added) // MAX_TEXTS + 1])
    return [topic, *watch.warnings()] if topic else watch.warnings()


def _counts(diff: DataDiff) -> dict[str, object]:
    return {
        "rows_added": diff.added,
        "rows_removed": diff.removed,
        "rows_relabelled": diff.relabelled,
        "texts_changed": diff.texts_changed,
        "classes_added": diff.new_classes,
        "classes_removed": diff.removed_classes,
        "classes_merged": diff.merged,
        "classes_shifted": diff.shifted_classes(),
    }
