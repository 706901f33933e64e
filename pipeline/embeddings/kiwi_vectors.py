"""Pretrained Korean vectors, recovered from the language model in Kiwi's package and cached on this machine.

Kiwi has no call that returns a vector, but it gives the cosine of any two morphemes. Let C hold every morpheme's
cosines to some anchors, and G the anchors' cosines to each other. If the anchors span the space, then the rows of
C G^(-1/2) are the unit vectors, up to a rotation.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.arrays import unit
from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.vectors import FILE, Vectors
from pipeline.text.documents import Tokens

RECIPE = 1
"""Raise it when a change here changes the vectors, so that caches are built again."""

_ANCHORS = 272  # a few more than the vectors are wide
_ANCHOR_RANKS = (200, 20_000)  # common morphemes, past the particles
_MIN_EIGENVALUE = 1e-5  # smaller ones are rounding errors
_WHITENING = 0.25  # each principal component is divided by this power of its variance
_KOREAN = re.compile("[가-힣\u1100-\u11ff]+")
_CONJUGATED_TAGS = ("VV", "VA", "VX")
_ENDINGS = [("어", "EC"), ("었", "EP"), ("ᆫ", "ETM"), ("ᆯ", "ETM"), ("ᆷ", "ETN"), ("ᆸ니다", "EF")]
_CONJUGATION_RARITY = 8  # a conjugated form is ranked as so many times rarer than its stem


def text_vectors(texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each Korean text, [texts, 256] float32. A text with no Korean morpheme gets zeros."""
    vectors = kiwi_vectors()
    return unit(morphemes_of(vectors).pool(texts, vectors.table))


def kiwi_vectors_for(tokens: Tokens) -> Vectors:
    """Load the vectors for a data set, and say how many of its training tokens they cover."""
    vectors = kiwi_vectors()
    starts = morphemes_of(vectors).find(tokens.words).starts
    covered = tokens.counts()[starts[1:] > starts[:-1]].sum() / max(len(tokens.ids), 1)
    if not covered:
        raise MunseoError(
            "Kiwi's vectors are for Korean, and the training text has none.",
            "Use `method: word2vec` without `pretrained`, or `method: file` with vectors for this language.",
        )
    log.info("Kiwi has vectors for %s of the training tokens.", f"{covered:.0%}")
    return vectors


def morphemes_of(vectors: Vectors) -> Morphemes:
    """The dictionary that finds the words of `kiwi_vectors()` in a text."""
    assert isinstance(vectors.subwords, Morphemes)
    return vectors.subwords


def cache_folder() -> Path:
    """Where this machine keeps the vectors of the installed version of Kiwi's model."""
    from platformdirs import user_cache_path

    name = f"kiwi-{metadata.version('kiwipiepy_model')}-vectors-{RECIPE}"
    return user_cache_path("munseo", appauthor=False) / name


@cache
def kiwi_vectors() -> Vectors:
    """Centred unit vectors of Kiwi's morphemes, most frequent first. The first call on a machine builds them."""
    from filelock import FileLock

    folder = cache_folder()
    if not (folder / FILE).exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "building.lock"):
                if not (folder / FILE).exists():  # another process may have built them meanwhile
                    log.info("Reading Kiwi's Korean vectors into %s. This is done once.", folder)
                    build_vectors().save(folder)
        except OSError as error:
            raise MunseoError(
                f"Could not keep Kiwi's vectors in {folder} ({error}).",
                "Make that folder writable, or set XDG_CACHE_HOME to one that is.",
            ) from None
    try:
        return Vectors.load(folder)
    except MunseoError:
        raise MunseoError(
            f"Kiwi's vectors in {folder} are damaged.", "Delete that folder, and run again."
        ) from None


def build_vectors() -> Vectors:
    """Recover the vectors through Kiwi's API. A spelling with several meanings gets that of the commonest."""
    from kiwipiepy import Kiwi

    kiwi = Kiwi(
        num_workers=1, model_type="cong", load_default_dict=False, load_typo_dict=False, load_multi_dict=False
    )
    id_of_word = _vocabulary(kiwi)
    ids, id_of_row = np.unique(list(id_of_word.values()), return_inverse=True)
    table = _standardized(recover_vectors(kiwi, ids.tolist()))[id_of_row]
    words = list(id_of_word)
    return Vectors(words, table.astype(np.float16), Morphemes.of(words))


def recover_vectors(kiwi: Any, ids: list[int]) -> np.ndarray:
    """Unit vectors [ids, width] whose dot products are Kiwi's cosines of those morphemes."""
    anchors = np.linspace(*_ANCHOR_RANKS, _ANCHORS, dtype=int).tolist()
    gram = np.array([[kiwi.morpheme_similarity(first, second) for second in anchors] for first in anchors])
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    spanned = eigenvalues > _MIN_EIGENVALUE
    if spanned.all():
        raise MunseoError(
            "This version of Kiwi has wider vectors than Munseo can read.",
            'Upgrade Munseo, or run: pip install "kiwipiepy==0.24.*"',
        )
    cosines = np.empty((len(anchors), len(ids)), np.float32)
    with progress("Reading Kiwi's vectors", len(anchors)) as advance:
        for row, anchor in enumerate(anchors):
            cosines[row] = np.fromiter(map(kiwi.morpheme_similarity, repeat(anchor), ids), np.float32)
            advance(1)
    return cosines.T @ (eigenvectors[:, spanned] / np.sqrt(eigenvalues[spanned]))


def _vocabulary(kiwi: Any) -> dict[str, int]:
    """Kiwi's id for each Korean morpheme and for the usual forms of each verb, most frequent first."""
    morphemes = kiwi.most_similar_morphemes(_ANCHOR_RANKS[0], top_n=10**7)  # all that have a vector
    ranked = []
    for morpheme in morphemes:  # its id is its rank by frequency
        ranked.append((morpheme.id, morpheme.form, morpheme.id))
        if morpheme.tag.startswith(_CONJUGATED_TAGS):
            for form in _conjugations(kiwi, morpheme):
                ranked.append((morpheme.id * _CONJUGATION_RARITY, form, morpheme.id))
    id_of_word: dict[str, int] = {}
    for _, word, morpheme_id in sorted(ranked):
        if _KOREAN.fullmatch(word):
            id_of_word.setdefault(word, morpheme_id)
    return id_of_word


def _conjugations(kiwi: Any, verb: Any) -> list[str]:
    """The forms that don't begin with the stem as it is spelt, such as 느려, 느렸, 느린 and 느립 for 느리."""
    forms = [kiwi.join([verb.form_tag, ending]).removesuffix("니다") for ending in _ENDINGS]
    return [form for form in forms if not form.startswith(verb.form)]


def _standardized(vectors: np.ndarray) -> np.ndarray:
    """Centred and partly whitened unit vectors, on their principal axes, so that every machine gets the same."""
    centred = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    components = centred @ (axes / variances**_WHITENING)[:, ::-1]
    signs = np.sign((components**3).sum(axis=0))
    return unit(components * signs)
