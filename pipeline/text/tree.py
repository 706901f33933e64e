"""Labels that form a tree. A model's classes are its leaves."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from pipeline.base.files import read_versioned, write_json

FORMAT = 1
FILE_NAME = "tree.json"
PATH_SEPARATOR = " > "

LabelPath = tuple[str, ...]
"""The names from the top level down."""


def join_path(path: Iterable[str]) -> str:
    """Such as `배송 > 지연`."""
    return PATH_SEPARATOR.join(path)


def split_path(joined: str) -> LabelPath:
    """The inverse of `join_path`."""
    return tuple(joined.split(PATH_SEPARATOR))


def typed_path(text: str) -> LabelPath:
    """`split_path` for what a person typed, with any spaces around the separator."""
    names = (name.strip() for name in text.split(PATH_SEPARATOR.strip()))
    return tuple(filter(None, names))


def ancestors(paths: Iterable[LabelPath]) -> set[LabelPath]:
    """The paths of every parent above these."""
    return {path[:length] for path in paths for length in range(1, len(path))}


@dataclass(frozen=True)
class LabelTree:
    """The path of each class."""

    paths: dict[str, LabelPath]
    """By label. A leaf's label is its name, or its joined path if another leaf has that name too."""
    levels: list[str]
    """A name for each level, from the top."""
    aliases: dict[str, str | None] = field(default_factory=dict)
    """The label that another way to write a class stands for, such as its joined path. None if it was dropped."""

    @classmethod
    def of(cls, paths: Iterable[LabelPath], level_names: Sequence[str] = ()) -> Self:
        """Build a tree.

        Args:
            paths: Of its nodes. One that another continues is a parent, and the others are leaves.
            level_names: Used if there is one for each level. Otherwise they are `level_1`, `level_2` and so on.
        """
        nodes = set(paths)
        leaves = sorted(nodes - ancestors(nodes))
        uses = Counter(path[-1] for path in leaves)
        by_label = {path[-1] if uses[path[-1]] == 1 else join_path(path): path for path in leaves}
        depth = max(map(len, leaves), default=1)
        if len(level_names) < depth:
            level_names = [f"level_{number}" for number in range(1, depth + 1)]
        aliases: dict[str, str | None] = {join_path(path): label for label, path in by_label.items()}
        return cls(by_label, list(level_names[:depth]), aliases)

    def path(self, label: str) -> LabelPath:
        """A class's path. A label that the tree lacks is read as a joined path."""
        return self.paths.get(label) or split_path(label)

    def label(self, path: LabelPath) -> str:
        """The inverse of `path`."""
        return path[-1] if self.paths.get(path[-1]) == path else join_path(path)

    def by_label(self, descriptions: dict[str, str]) -> dict[str, str]:
        """Key a data set's `classes`, which may be joined paths, by their labels. Parents are left out."""
        return {label: text for name, text in descriptions.items() if (label := self.aliases.get(name, name))}

    def level_sizes(self) -> dict[str, int]:
        """The number of classes at each level, by its name. A leaf above a level counts there too."""
        paths = self.paths.values()
        return {level: len({path[:length] for path in paths}) for length, level in enumerate(self.levels, 1)}

    def save(self, folder: Path) -> None:
        """Write tree.json."""
        write_json(folder / FILE_NAME, {"format": FORMAT, **asdict(self)})

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """The tree in a data set's or a model's folder. None if its labels are flat."""
        if not (folder / FILE_NAME).exists():
            return None
        stored = read_versioned(folder / FILE_NAME, FORMAT)
        paths = {label: tuple(path) for label, path in stored["paths"].items()}
        return cls(paths, stored["levels"], stored["aliases"])
