"""Word–word edges: positive PMI over sliding windows (Yao et al. 2019, equations 4 to 6).

No window is ever listed. A token stands for its word in the windows where it is that word's first
occurrence, and those windows are consecutive: a span. The spans of one word never overlap, so the
windows that two words share are the summed overlaps of their tokens' spans. That counts a pair once
a window, at 2 × window steps a token, and gives the matrix a row at a time.
"""

import numpy as np
from numba import njit
from scipy import sparse

from pipeline.base.console import progress
from pipeline.base.errors import MunseoError
from pipeline.graph.settings import GraphSettings
from pipeline.text.documents import offsets

_EDGE_BYTES = 8
_COPIES = 2  # the chunks, and the matrix that they are joined into
_COPIES_WITH_NEIGHBOURS = 6  # also its transpose, their union, and the union's triangle
_CHUNKS_IN_BUDGET = 16


@njit(cache=True)
def window_spans(ids: np.ndarray, starts: np.ndarray, words: int, window: int) -> tuple[np.ndarray, int]:
    """Each token's first window and the one after its last, [tokens, 2]; and the number of windows."""
    spans = np.empty((len(ids), 2), np.int32)
    previous = np.full(words, -1, np.int64)
    windows = 0
    for document in range(len(starts) - 1):
        start, end = starts[document], starts[document + 1]
        if start == end:
            continue
        last = max(start, end - window)  # a window is named by the position of its first token
        windows += last - start + 1
        for i in range(start, end):
            first = max(start, i - window + 1, previous[ids[i]] + 1)
            spans[i, 0], spans[i, 1] = first, max(first, min(i, last) + 1)
            previous[ids[i]] = i
    return spans, windows


@njit(cache=True)
def _positions(ids: np.ndarray, word_starts: np.ndarray) -> np.ndarray:
    """The tokens' positions, word by word (a counting sort)."""
    positions = np.empty(len(ids), np.int32)
    free = word_starts.copy()
    for i, word in enumerate(ids):
        positions[free[word]] = i
        free[word] += 1
    return positions


@njit(cache=True)
def _count_row(
    ids: np.ndarray,
    spans: np.ndarray,
    positions: np.ndarray,
    window: int,
    below: int,
    shared: np.ndarray,
    partners: np.ndarray,
) -> int:
    """Add to `shared` [words] the windows shared with the word at `positions`, for words under `below`.

    Lists those words in `partners` and returns their number. The inner loop has no branch to mispredict,
    and its indices are unsigned so that numba adds no check for negative ones.
    """
    count = np.uint64(0)
    for i in positions:
        first, end = spans[i, 0], spans[i, 1]
        for j in range(np.uint64(first), np.uint64(min(end + window - 1, len(ids)))):
            other = np.uint32(ids[j])
            overlap = max(min(end, spans[j, 1]) - max(first, spans[j, 0]), 0) * (other < below)
            before = shared[other]
            shared[other] = before + overlap
            partners[count] = other  # kept only if `count` moves on, at the first overlap
            count += np.uint64((before == 0) & (overlap > 0))
    return int(count)


@njit(cache=True)
def _fill_chunk(
    text: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    word_windows: np.ndarray,
    windows: int,
    rules: tuple[int, int, float, int],
    word: int,
    chunk: tuple[np.ndarray, np.ndarray],
    sizes: np.ndarray,
) -> tuple[int, int]:
    """Write rows from `word` on while another is sure to fit. Returns the next word and the edges written."""
    ids, spans, positions, word_starts = text
    columns, weights = chunk
    window, min_windows, min_pmi, neighbours = rules
    words = len(word_windows)
    used = 0
    shared = np.zeros(words, np.int32)
    partners = np.empty(words + 1, np.uint32)
    while word < words and used + words <= len(columns):
        own = positions[word_starts[word] : word_starts[word + 1]]
        # Ranking a word's neighbours takes its whole row; otherwise the lower triangle says everything.
        count = _count_row(ids, spans, own, window, words if neighbours else word, shared, partners)
        if neighbours:
            partners[:count].sort()
        start = used
        for other in partners[:count]:
            ratio = float(shared[other]) * windows / (word_windows[word] * word_windows[other])
            if ratio > 1 and shared[other] >= min_windows and other != word:
                pmi = np.log(ratio)
                if pmi > min_pmi:
                    columns[used] = other
                    weights[used] = pmi
                    used += 1
            shared[other] = 0
        if 0 < neighbours < used - start:  # a tie goes to the commoner word
            best = start + np.argsort(-weights[start:used], kind="mergesort")[:neighbours]
            used = start + neighbours
            columns[start:used], weights[start:used] = columns[best], weights[best]
        sizes[word] = used - start
        word += 1
    return word, used


def pmi_edges(ids: np.ndarray, starts: np.ndarray, words: int, settings: GraphSettings) -> sparse.csr_array:
    """The lower triangle of the positive PMI between words, [words, words].

    `ids` [tokens] is the corpus, and `starts` [documents + 1] cuts it into documents.
    """
    spans, windows = window_spans(ids, starts, words, settings.window)
    word_windows = np.bincount(ids, spans[:, 1] - spans[:, 0], words)  # #W(i)
    word_starts = offsets(np.bincount(ids, minlength=words))
    text = ids, spans, _positions(ids, word_starts), word_starts
    rules = settings.window, settings.min_windows, float(settings.min_pmi), settings.neighbours or 0

    budget = int(settings.memory_mb * 2**20 / _EDGE_BYTES)
    chunk_edges = max(min(budget // _CHUNKS_IN_BUDGET, words * words), words)
    max_edges = (budget - chunk_edges) // (_COPIES_WITH_NEIGHBOURS if settings.neighbours else _COPIES)
    chunk = np.empty(chunk_edges, np.int32), np.empty(chunk_edges, np.float32)
    sizes = np.zeros(words, np.int64)
    columns = []
    weights = []
    word = edges = 0
    with progress("Joining words", words) as advance:
        while word < words:
            reached, used = _fill_chunk(text, word_windows, windows, rules, word, chunk, sizes)
            edges += used
            if edges > min(max_edges, np.iinfo(np.int32).max):
                raise MunseoError(
                    f"The word–word edges outgrew `memory_mb: {settings.memory_mb:g}` after {reached:,} of "
                    f"{words:,} words.",
                    "Raise it, or prune the graph: set `neighbours: 100`, or raise `min_count` or `min_pmi`.",
                )
            columns.append(chunk[0][:used].copy())
            weights.append(chunk[1][:used].copy())
            advance(reached - word)
            word = reached
    parts = np.concatenate(weights), np.concatenate(columns), offsets(sizes).astype(np.int32)
    matrix = sparse.csr_array(parts, shape=(words, words))
    del columns, weights
    return sparse.tril(matrix.maximum(matrix.T), format="csr") if settings.neighbours else matrix
