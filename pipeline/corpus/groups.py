"""Group the rows that are not independent: copies, near-copies, and rows that the user put in one group.

The split and the folds keep each group together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from pipeline.base.messages import message
from pipeline.corpus.duplicates import DEFAULT_SIMILARITY, CopyIndex, Hashes, Numbers, first_alike, join
from pipeline.corpus.overlap import max_copies
from pipeline.corpus.split import MAX_GROUP_SHARE

NO_NAME = 0
"""The name hash of a row that the user put in no group."""

_MAX_CHAIN_SHARE = 0.1  # of the distinct texts, in one chain of near-copies
_ALWAYS_CHAINED_TEXTS = 10
_MAX_BLANK_SHARE = 0.2
_MAX_MERGED_SHARE = 0.25  # of the rows, in user's groups that are merged because they share a text


@dataclass(frozen=True, eq=False)
class Groups:
    """Every array has a value for each row. In the first three, a group is known by its first row."""

    copies: Numbers
    """Rows with the same letters."""
    near_copies: Numbers
    """Copies and near-copies."""
    together: Numbers
    """Copies, near-copies and the user's groups."""
    ids: Hashes
    """A hash that names the row's group in `together`. It doesn't depend on the order of the rows."""
    warnings: list[str]


def find_groups(
    index: CopyIndex, names: Hashes, min_similarity: float = DEFAULT_SIMILARITY, traffic_rows: int = 0
) -> Groups:
    """Group the texts of `index`. `names` has the hash of each row's own group, or `NO_NAME`.

    The last `traffic_rows` are never held out, so however many of them a group has, it is not too large to split.
    """
    warnings: list[str] = []
    copies = index.copies()
    near_copies = index.near_copies(min_similarity)
    distinct_texts = np.flatnonzero(np.bincount(copies[: len(copies) - traffic_rows]))
    from_template = _in_long_chain(near_copies, distinct_texts)
    if from_template.any():
        near_copies = np.where(from_template, copies, near_copies)
        warnings.append(
            message(
                "template_texts",
                "{count:,} texts are so alike, as if from a template, that they can't stay on "
                "one side of the split. Only their exact copies do, so test scores may be too high.",
                count=from_template.sum(),
            )
        )
    near_copies = _with_overlaps(near_copies, copies, distinct_texts, index)

    named = np.flatnonzero(names != NO_NAME)
    first_of_name = named[first_alike(names[named])]
    together = join(near_copies, named, first_of_name)
    overmerged = _in_large_merger(together, first_of_name)
    if overmerged.any():
        by_name = near_copies + len(names)  # apart from every row's position
        by_name[named] = first_of_name
        together = first_alike(np.where(overmerged, by_name, together))
        warnings.append(
            message(
                "groups_share_texts",
                "{count:,} rows are in groups that share texts, too many to merge into one. "
                "Each group stays whole, and a text that several groups have may be on two sides of the split.",
                count=overmerged.sum(),
            )
        )
    return Groups(copies, near_copies, together, _group_ids(together, names, index), warnings)


def group_texts(texts: Sequence[str], names: Sequence[str | None] | None = None) -> Groups:
    """`find_groups` for texts in memory. `names` has each text's own group, or None."""
    index = CopyIndex()
    index.add(texts)
    return find_groups(index, name_hashes(names or [None] * len(texts)))


def name_hashes(names: Sequence[str | None]) -> Hashes:
    """The hash of each of the user's group names, and `NO_NAME` for None."""
    return np.array([xxh3_64_intdigest(name.encode()) if name else NO_NAME for name in names], np.uint64)


def _in_long_chain(near_copies: Numbers, distinct_texts: Numbers) -> np.ndarray:
    """Mark the rows whose near-copies chain into a group too large to put on any one side."""
    texts_in_group = np.bincount(near_copies[distinct_texts], minlength=len(near_copies))
    max_texts = max(_MAX_CHAIN_SHARE * len(distinct_texts), _ALWAYS_CHAINED_TEXTS)
    return texts_in_group[near_copies] > max_texts


def _with_overlaps(
    near_copies: Numbers, copies: Numbers, distinct_texts: Numbers, index: CopyIndex
) -> Numbers:
    """Also join the texts that share their uncommon wording, where that makes a small group."""
    if not index.find_near_copies:
        return near_copies
    joined = join(near_copies, *index.overlaps.pairs(copies))
    texts_in_group = np.bincount(joined[distinct_texts], minlength=len(copies))
    return np.where(texts_in_group[joined] <= max_copies(len(distinct_texts)), joined, near_copies)


def name_warnings(names: Hashes) -> Iterator[str]:
    """Warn of a group column that is often blank, or that has one value in most rows."""
    _, sizes = np.unique(names[names != NO_NAME], return_counts=True)
    if not len(sizes):
        return
    if sizes.max() > MAX_GROUP_SHARE * len(names):
        yield message(
            "one_huge_group",
            "One group holds {share:.0%} of the rows. It stays in train, and held-out scores may be far too low. "
            "If its value stands for 'unknown', as 'guest' may, leave those cells empty.",
            share=sizes.max() / len(names),
        )
    blank_share = 1 - sizes.sum() / len(names)
    if blank_share > _MAX_BLANK_SHARE:
        yield message(
            "blank_groups",
            "{share:.0%} of the rows have no group, and count as independent. If they aren't, scores are too high.",
            share=blank_share,
        )


def _in_large_merger(together: Numbers, first_of_name: Numbers) -> np.ndarray:
    """Mark the rows of several user's groups that common phrases, such as a greeting, merge into a huge one."""
    names_in_group = np.bincount(together[np.unique(first_of_name)], minlength=len(together))
    rows_in_group = np.bincount(together, minlength=len(together))
    too_large = (names_in_group > 1) & (rows_in_group > _MAX_MERGED_SHARE * len(together))
    return too_large[together]


def _group_ids(together: Numbers, names: Hashes, index: CopyIndex) -> Hashes:
    """Name each group by the user's name for it, or else by its shortest text, a labelled one if it has any.

    The id then survives a new row in the user's group, a new copy with a greeting, and a new unlabelled row.
    """
    has_name = names != NO_NAME
    candidates = np.where(has_name, names, index.hashes)
    lengths = np.where(has_name, 0, index.lengths)
    order = np.lexsort((candidates, lengths, ~(has_name | index.labelled), together))
    groups, first_in_order = np.unique(together[order], return_index=True)
    ids = np.zeros(len(together), np.uint64)
    ids[groups] = candidates[order[first_in_order]]
    return ids[together]
