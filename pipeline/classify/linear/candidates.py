"""The settings that the linear model compares on held-out rows."""

from dataclasses import dataclass

from pipeline.classify.linear.settings import LinearSettings

_CS = (0.5, 2.0, 0.125)
_C_WHEN_TAUGHT = 0.25
_VECTOR_WEIGHTS = (0.1, 0.25)
_VECTOR_WEIGHT_WHEN_TAUGHT = 0.25


@dataclass(frozen=True)
class Candidate:
    c: float
    naive_bayes: bool
    vector_weight: float = 0.0
    """The squared length of a text's Kiwi vector, where that of its n-grams is 1."""

    def metrics(self) -> dict[str, float]:
        return {"c": self.c, "naive_bayes": float(self.naive_bayes), "vector_weight": self.vector_weight}

    def __str__(self) -> str:
        vectors = ", kiwi_vectors: true" if self.vector_weight else ""
        return f"c: {self.c:g}, naive_bayes: {str(self.naive_bayes).lower()}{vectors}"


@dataclass(frozen=True)
class Scored:
    candidate: Candidate
    score: float
    """On held-out rows. NaN if there was nothing to compare it with."""


def ngram_candidates(settings: LinearSettings, taught: bool) -> list[Candidate]:
    """Every pair of `c` and `naive_bayes` that the settings leave open.

    A `taught` model has no folds, and its few validation rows would choose by chance, so it gets one.
    """
    if taught:
        return [Candidate(settings.c or _C_WHEN_TAUGHT, bool(settings.naive_bayes))]
    scalings = [False, True] if settings.naive_bayes is None else [settings.naive_bayes]
    cs = [settings.c] if settings.c else _CS
    return [Candidate(c, naive_bayes) for naive_bayes in scalings for c in cs]


def vector_candidates(chosen: Candidate, settings: LinearSettings, taught: bool) -> list[Candidate]:
    """The candidate `chosen` on n-grams, with Kiwi's vectors and, unless the settings ask for them, without."""
    if taught:
        return [Candidate(chosen.c, chosen.naive_bayes, _VECTOR_WEIGHT_WHEN_TAUGHT)]
    with_vectors = [Candidate(chosen.c, chosen.naive_bayes, weight) for weight in _VECTOR_WEIGHTS]
    return with_vectors if settings.kiwi_vectors else [chosen, *with_vectors]
