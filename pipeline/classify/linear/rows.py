"""The rows that a linear model trains on: labelled documents, class names, and a teacher's answers."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.classify.class_names import class_name_documents
from pipeline.text.documents import Documents
from pipeline.text.labels import split_labels
from pipeline.training.model import SoftTargets

_MAX_ROWS_OF_NAMED_CLASS = 100  # a class with more learns nothing from its name


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """All the rows of the training matrix, in the order of the fields: train, validation, names, taught."""

    train: Documents
    validation: Documents
    names: Documents
    taught: SoftTargets | None

    @classmethod
    def of(
        cls, train: Documents, validation: Documents, named: list[str], taught: SoftTargets | None
    ) -> Self:
        """Of the classes in `named`, the small ones get their names as rows."""
        sizes = Counter(label for cell in train.labels for label in split_labels(cell))
        small = [label for label in named if sizes[label] <= _MAX_ROWS_OF_NAMED_CLASS]
        return cls(train, validation, class_name_documents(small), taught)

    @property
    def labelled(self) -> Documents:
        return Documents.joined(self.train, self.validation)

    @property
    def further(self) -> list[Documents]:
        """The documents that every fit trains on."""
        return [self.names, *([self.taught.documents] if self.taught else [])]

    @property
    def parts(self) -> list[Documents]:
        return [self.train, self.validation, *self.further]

    @property
    def texts(self) -> list[str]:
        return [text for part in self.parts for text in part.texts]

    @property
    def in_train(self) -> np.ndarray:
        """[rows] bool: all but the validation rows."""
        sizes = len(self.train), len(self.validation), sum(map(len, self.further))
        return np.repeat([True, False, True], sizes)

    def further_membership(self, labels: list[str]) -> np.ndarray:
        """[further rows, labels]: whether a name is the class's, or how probable the teacher finds the class."""
        named = np.array(self.names.labels, object)[:, None] == np.array(labels, object)
        if self.taught is None:
            return named
        return np.vstack([named, self.taught.for_labels(labels)], dtype=np.float32)
