"""scikit-learn's `y`, as the labels that Munseo's documents hold."""

from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.sparse import issparse

from munseo.texts import is_pandas
from pipeline.base.errors import MunseoError
from pipeline.text.labels import SEPARATOR, join_labels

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
        names = np.array(class_names(classes))
        return Labels(classes, [join_labels(names[row == 1].tolist()) or None for row in values], True)
    given = values.ravel().tolist()
    if several := [label for label in given if isinstance(label, list | tuple | set | np.ndarray)]:
        raise MunseoError(f"A label must be one value, not {several[0]!r}.", _MATRIX_REMEDY)
    labelled = [row for row, label in enumerate(given) if str(label).strip()]
    classes, codes = np.unique([given[row] for row in labelled], return_inverse=True)
    cells = np.full(len(given), None)
    cells[labelled] = np.array(class_names(classes), object)[codes]
    return Labels(classes, cells.tolist(), False)


def class_names(classes: np.ndarray) -> list[str]:
    """As the saved model calls them. `1.0` is `1`: pandas makes floats of a column of numbers with gaps."""
    names = [
        str(int(label) if isinstance(label, float) and label.is_integer() else label)
        for label in classes.tolist()
    ]
    if broken := [name for name in names if SEPARATOR in name]:
        raise MunseoError(f"The label {broken[0]!r} holds a line break.", "Strip or rename it.")
    return names
