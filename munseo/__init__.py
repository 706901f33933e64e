"""Munseo in Python.

>>> import munseo
>>> munseo.load("inquiries-best@champion").predict(frame)  # doctest: +SKIP
>>> munseo.TextClassifier().fit(frame["text"], frame["label"]).predict(["배송이 늦어요"])  # doctest: +SKIP
"""

from typing import TYPE_CHECKING, Any

from munseo.model import LoadedModel, load
from pipeline.base.errors import MunseoError

if TYPE_CHECKING:
    from munseo.estimator import TextClassifier
    from munseo.vectors import load_vectors

__all__ = ["LoadedModel", "MunseoError", "TextClassifier", "load", "load_vectors"]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name == "TextClassifier":  # imported when asked for, since `load` needs no scikit-learn
        from munseo.estimator import TextClassifier

        return TextClassifier
    if name == "load_vectors":  # nor gensim
        from munseo.vectors import load_vectors

        return load_vectors
    raise AttributeError(f"module 'munseo' has no attribute '{name}'")
