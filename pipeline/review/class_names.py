"""From what a person typed to a class."""

from collections import Counter
from collections.abc import Sequence

from pipeline.corpus.labels import label_names
from pipeline.corpus.typos import similar_labels
from pipeline.corpus.values import as_name, fold
from pipeline.corpus.write import spreadsheet_text
from pipeline.review.dataset import unspaced
from pipeline.review.journal import CorrectionLog

# What people write to agree, to object or to pass, where a class is asked for.
_REMARKS = {"o", "x", "v", "y", "n", "ok", "yes", "no", "true", "false", "same", "keep", "skip", "na"}
_REMARKS |= {"예", "네", "아니오", "아니요", "맞음", "틀림", "유지", "동일", "모름", "보류"}


class ClassNames:
    def __init__(self, journal: CorrectionLog, added: Sequence[str] = ()) -> None:
        self.offered = [*journal.classes(), *map(as_name, added)]
        self.known = {*self.offered, *journal.dataset.class_sizes}
        forms = [(form, name) for name in self.offered for form in _retyped(name)]
        uses = Counter(form for form, _ in forms)
        self._by_form = {form: name for form, name in forms if uses[form] == 1}

    def find(self, typed: str) -> str | None:
        """The class with this name, whatever its case and spaces. None for a new one."""
        return typed if typed in self.known else self._by_form.get(unspaced(typed).casefold())

    def objection(self, new: str) -> str | None:
        """Why a name that is no class is probably not meant as a new one."""
        if near := [name for name in self.offered if similar_labels({name: 1000, new: 1})]:
            return f"'{new}' is no class. Did you mean '{near[0]}'?"
        if fold(new) in _REMARKS or not any(map(str.isalnum, new)) or new.startswith("#"):
            return f"'{new}' is no class. Write the right class's name, also to keep a label, or nothing."
        if len(parts := label_names(new, ",")) > 1 and all(map(self.find, parts)):
            return (
                f"'{new}' is several classes. A row takes one, unless the data set has a `label_separator`."
            )
        return None


def _retyped(name: str) -> set[str]:
    """How a name may come back: as it stands, as a CSV shields it from Excel, or as Excel's number."""
    forms = {name, spreadsheet_text(name), name.lstrip("0") if name.isdecimal() else name}
    return {unspaced(form).casefold() for form in forms}
