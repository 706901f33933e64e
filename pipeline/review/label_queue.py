"""The label queue: the unlabelled rows that would teach the most."""

from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np

from pipeline.base.arrays import unit
from pipeline.base.console import log
from pipeline.embeddings.kiwi_vectors import text_vectors
from pipeline.review.advisor import Advisor
from pipeline.review.dataset import Dataset, PreparedRow
from pipeline.review.item import Item, likeliest, without_typos
from pipeline.review.ranking import herding_order, nearest_cosine, uncertainty
from pipeline.runtime.ngrams import BUCKETS, Ngrams
from pipeline.text.documents import Documents
from pipeline.text.identity import text_hashes
from pipeline.text.tree import PATH_SEPARATOR
from pipeline.text.words import split_words

MAX_ROWS_READ = 10_000
"""Of more unlabelled or labelled rows than this, a sample is read."""
CANDIDATES = 3000
"""The most uncertain rows, among which the queue chooses."""
NEAR_COPY = 0.85
"""The cosine of two texts' character n-grams from which one is a near-copy of the other."""
_WIDTH = 1024


def label_queue(dataset: Dataset, advisor: Advisor, audited: Collection[str] = ()) -> Iterator[Item]:
    """Uncertain rows that stand for many others, best first. Requests that needed review come before the rest.

    The rows that are offered to be `audited` are left out. All use of the model ends before this returns.
    """
    pool = unlabelled_rows(dataset, audited)
    if pool:
        share = f"{MAX_ROWS_READ:,} of the " if len(pool) > MAX_ROWS_READ else ""
        log.info("Choosing among %s%s unlabelled texts.", share, f"{len(pool):,}")
    unsure = set(dataset.traffic.unsure)
    first = _sample([row for row in pool if row.key in unsure])
    rest = _sample([row for row in pool if row.key not in unsure])
    return chain(_most_useful(first, dataset, advisor), _most_useful(rest, dataset, advisor))


def _most_useful(pool: list[PreparedRow], dataset: Dataset, advisor: Advisor) -> Iterator[Item]:
    if not pool:
        return iter(())
    scores = without_typos(advisor.scores([row.text for row in pool]), advisor.labels, dataset.typos)
    scores = _within_known_parents(scores, advisor.labels, pool, dataset)
    weights = uncertainty(scores, advisor.multilabel)
    chosen = np.argsort(-weights, kind="stable")[:CANDIDATES]
    rows = [pool[i] for i in chosen]
    scores = scores[chosen]
    labelled = _sample([row for row in dataset.rows.values() if row.label and row.split != "test"])
    texts = [row.text for row in rows + labelled]
    letters = ngram_vectors(texts)
    vectors = _closeness_vectors(texts, letters, advisor)
    suggested = advisor.model.model.decide(scores).tolist()

    def items() -> Iterator[Item]:
        own = letters[: len(rows)]
        is_copy = nearest_cosine(own, letters[len(rows) :]) >= NEAR_COPY
        for i in herding_order(vectors[: len(rows)], weights[chosen], vectors[len(rows) :]):
            if not is_copy[i]:
                is_copy |= own @ own[i] >= NEAR_COPY
                yield Item(rows[i], "unlabelled", suggested[i], likeliest(scores[i], advisor.labels))

    return items()


def _closeness_vectors(texts: list[str], letters: np.ndarray, advisor: Advisor) -> np.ndarray:
    """Unit vectors whose cosines say which texts stand for each other.

    They are the model's sentence encoder's, or else the n-gram vectors `letters`, with Kiwi's beside them for Korean.
    """
    if (meanings := advisor.sentence_vectors(texts)) is not None:
        return meanings
    if advisor.model.text.language == "ko":
        return unit(np.hstack([letters, text_vectors(texts)]))
    return letters


def _within_known_parents(
    scores: np.ndarray, labels: list[str], rows: list[PreparedRow], dataset: Dataset
) -> np.ndarray:
    """The probabilities, [rows, labels], given each parent that the source has labelled a row down to."""
    names = np.array([dataset.full_name(label) for label in labels])
    scores = scores.copy()
    for number, row in enumerate(rows):
        if parent := dataset.reviewed.parent_only.get(row.key):
            within = scores[number] * np.char.startswith(names, parent + PATH_SEPARATOR)
            if within.any():
                scores[number] = within / within.sum()
    return scores


def unlabelled_rows(dataset: Dataset, audited: Collection[str] = ()) -> list[PreparedRow]:
    """One row of each text that has no label anywhere, and that may be trained on."""
    barred = {*dataset.reviewed.near_held_out, *dataset.reviewed.source_labels, *audited}
    rows = sorted(dataset.rows.values(), key=lambda row: (row.label is None, row.key))
    _, firsts = np.unique(text_hashes(row.text for row in rows), return_index=True)
    distinct = (rows[i] for i in firsts.tolist())
    return [row for row in distinct if not row.label and row.split == "train" and row.key not in barred]


def _sample(rows: list[PreparedRow]) -> list[PreparedRow]:
    """Keys are hashes, so the lowest are a random sample. It stays much the same, and so its vectors stay cached."""
    return sorted(rows, key=lambda row: row.key)[:MAX_ROWS_READ]


def ngram_vectors(texts: list[str]) -> np.ndarray:
    """Unit vectors, [texts, _WIDTH]: TF-IDF of letter 1–4-grams, folded by signed feature hashing."""
    documents = Documents.of(texts, split_words)
    batches = [kinds[0] for kinds in Ngrams(letters=4, words=0).count(documents)]
    frequency = np.zeros(BUCKETS, np.int32)
    for found in batches:
        np.add.at(frequency, found.buckets, np.int32(1))
    blocks = []
    for found in batches:
        idf = np.log((1 + len(texts)) / (1 + frequency[found.buckets])) + 1
        signs = np.where(found.buckets & _WIDTH, 1, -1)
        count = len(found.starts) - 1
        cells = np.repeat(np.arange(count) * _WIDTH, np.diff(found.starts)) + found.buckets % _WIDTH
        sums = np.bincount(cells, (1 + np.log(found.counts)) * idf * signs, count * _WIDTH)
        blocks.append(sums.reshape(count, _WIDTH).astype(np.float32))
    return unit(np.concatenate(blocks))
