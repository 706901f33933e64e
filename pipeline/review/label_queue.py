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
"""With more unlabelled or labelled rows than this, a sample is read."""
MAX_CANDIDATES = 3000
"""The queue chooses among this many of the most uncertain rows."""
MIN_NEAR_COPY_COSINE = 0.85
"""Two texts are near-copies if the vectors of their character n-grams have at least this cosine."""
_WIDTH = 1024


def label_queue(dataset: Dataset, advisor: Advisor, audited: Collection[str] = ()) -> Iterator[Item]:
    """Order the unlabelled rows so that uncertain rows that represent many others come first.

    Served requests that needed review come before all others. The model is not used after this returns.

    Args:
        dataset: The prepared data set.
        advisor: The model whose uncertainty counts.
        audited: The keys of the audit queue's rows, which are left out.

    Returns:
        The queue, computed as it is read.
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
    chosen = np.argsort(-weights, kind="stable")[:MAX_CANDIDATES]
    rows = [pool[i] for i in chosen]
    scores = scores[chosen]
    labelled = _sample([row for row in dataset.rows.values() if row.label and row.split != "test"])
    texts = [row.text for row in rows + labelled]
    ngrams = ngram_vectors(texts)  # [candidates + labelled, width]
    vectors = _closeness_vectors(texts, ngrams, advisor)
    suggested = advisor.model.model.decide(scores).tolist()

    def items() -> Iterator[Item]:
        candidate_ngrams, labelled_ngrams = np.split(ngrams, [len(rows)])
        candidate_vectors, labelled_vectors = np.split(vectors, [len(rows)])
        is_copy = nearest_cosine(candidate_ngrams, labelled_ngrams) >= MIN_NEAR_COPY_COSINE
        for i in herding_order(candidate_vectors, weights[chosen], labelled_vectors):
            if not is_copy[i]:
                is_copy |= candidate_ngrams @ candidate_ngrams[i] >= MIN_NEAR_COPY_COSINE
                yield Item(rows[i], "unlabelled", suggested[i], likeliest(scores[i], advisor.labels))

    return items()


def _closeness_vectors(texts: list[str], ngrams: np.ndarray, advisor: Advisor) -> np.ndarray:
    """Choose the unit vectors by which similarity is measured, [texts, width].

    They come from the model's sentence encoder. Without one they are `ngrams`, with Kiwi's vectors added for Korean.
    """
    if (meanings := advisor.sentence_vectors(texts)) is not None:
        return meanings
    if advisor.model.text.language == "ko":
        return unit(np.hstack([ngrams, text_vectors(texts)]))
    return ngrams


def _within_known_parents(
    scores: np.ndarray, labels: list[str], rows: list[PreparedRow], dataset: Dataset
) -> np.ndarray:
    """Where the source gives a row's parent but no leaf, restrict its probabilities to that parent's leaves."""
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
    if all(row.label for row in dataset.rows.values()):
        return []
    barred = {*dataset.reviewed.near_held_out, *dataset.reviewed.source_labels, *audited}
    rows = sorted(dataset.rows.values(), key=lambda row: (row.label is None, row.key))
    _, firsts = np.unique(text_hashes(row.text for row in rows), return_index=True)
    distinct = (rows[i] for i in firsts.tolist())
    return [row for row in distinct if not row.label and row.split == "train" and row.key not in barred]


def _sample(rows: list[PreparedRow]) -> list[PreparedRow]:
    """Keys are hashes, so the lowest are a random sample. It stays much the same, and so its vectors stay cached."""
    return sorted(rows, key=lambda row: row.key)[:MAX_ROWS_READ]


def ngram_vectors(texts: list[str]) -> np.ndarray:
    """Unit vectors, [texts, _WIDTH]: TF-IDF of character 1–4-grams, folded by signed feature hashing."""
    documents = Documents.of(texts, split_words)
    batches = [kinds[0] for kinds in Ngrams(letters=4, words=0).count(documents)]
    frequency = np.zeros(BUCKETS, np.int32)
    for found in batches:
        np.add.at(frequency, found.buckets, np.int32(1))
    blocks = []
    for found in batches:
        idf = np.log((1 + len(texts)) / (1 + frequency[found.buckets])) + 1
        signs = np.where(found.buckets & _WIDTH, 1, -1)
        values = (1 + np.log(found.counts)) * idf * signs  # [n-grams]
        count = len(found.starts) - 1
        rows = np.repeat(np.arange(count), np.diff(found.starts))  # [n-grams]
        columns = found.buckets % _WIDTH
        sums = np.bincount(rows * _WIDTH + columns, values, count * _WIDTH)
        blocks.append(sums.reshape(count, _WIDTH).astype(np.float32))
    return unit(np.concatenate(blocks))
