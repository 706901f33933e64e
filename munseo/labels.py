"""scikit-learn's `y`, as the labels that Munseo's documents hold."""

from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.sparse import issparse

from munseo.texts import is_pandas
from pipeline.base.errors import MunseoError
from pipeline.corpus.values import as_name
from pipeline.text.labels import join_labels

_MATRIX_REMEDY = "For several labels a text, give a 0/1 matrix, as scikit-learn's MultiLabelBinarizer makes."


class Labels(NamedTuple):
    classes: np.ndarray
    """In the type that they were given in."""
    cells: list[str | None]
    """Each text's labels by name, or None if it is unlabelled."""
    multilabel: bool


def read_labels(y: Any) -> Labels:
    """From a label for each text, where None, NaN and '' mean unlabelled; or from a 0/1 matrix."""
    values = np.asarray(y.toarray() if issparse(y) else y, dtype=object)
    values = np.where(pandas.isna(values), "", values)
    if values.ndim == 2 and values.shape[1] > 1:
        if not np.isin(values, np.array([0, 1, ""], object)).all():
            raise MunseoError("The labels are a table of other values than 0 and 1.", _MATRIX_REMEDY)
        classes = np.array(y.columns) if is_pandas(y) else np.arange(values.shape[1])
        columns = np.array(class_names(classes))
        return Labels(classes, [join_labels(columns[row == 1].tolist()) or None for row in values], True)
    given = values.ravel().tolist()
    if several := [label for label in given if isinstance(label, list | tuple | set | np.ndarray)]:
        raise MunseoError(f"A label must be one value, not {several[0]!r}.", _MATRIX_REMEDY)
    names = [_name(label) for label in given]
    return Labels(_classes(given, names), [name or None for name in names], False)


def _name(label: Any) -> str:
    """A label is trimmed and composed as in a workspace. pandas makes floats of numbers with gaps: `1.0` is `1`."""
    return as_name(str(int(label) if isinstance(label, float) and label.is_integer() else label))


def _classes(given: list[Any], names: list[str]) -> np.ndarray:
    """One given label for each name, sorted. Of several spellings it is the clean one, or else the first."""
    by_name: dict[str, Any] = {}
    for label, name in zip(given, names, strict=True):
        if name and (name not in by_name or label == name):
            by_name[name] = label
    labels = sorted(by_name.values(), key=lambda label: (isinstance(label, str), label))
    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    return np.array(labels, object if is_mixed else None)


def class_names(classes: np.ndarray) -> list[str]:
    """Return what the saved model calls them."""
    return [_name(label) for label in classes.tolist()]
