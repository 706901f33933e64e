"""How a source is read, and a `datasets:` entry of params.yaml."""

import codecs
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from pipeline.base.settings import Settings
from pipeline.corpus.class_list import parse_classes
from pipeline.corpus.parents import declared_paths
from pipeline.corpus.values import as_name, as_text, fold, readable
from pipeline.text.normalize import Language
from pipeline.text.settings import CleanSettings

NONE = "none"
"""Written in place of a column's name: there is no such column, so don't guess one."""

Format = Literal[
    "csv", "tsv", "excel", "html", "xml", "json", "jsonl", "parquet", "fasttext", "lines", "files"
]
SplitMethod = Literal["hash", "stratified", "date", "group", "given"]


def _as_typed(given: Any) -> Any:
    """YAML reads `label: 2` and `sheet: 2024` as numbers."""
    if given in ("", []):
        raise ValueError("it is empty. Give a value, or leave it out.")
    return str(given) if type(given) is int else given


Source = Annotated[str, BeforeValidator(_as_typed)]
Sources = Source | Annotated[list[Source], BeforeValidator(_as_typed)]
Name = Annotated[Source, AfterValidator(readable)]
Names = Name | Annotated[list[Name], BeforeValidator(_as_typed)]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


def as_list(names: str | list[str] | None) -> list[str]:
    """A setting that takes one name or several, as a list."""
    return [names] if isinstance(names, str) else list(names or [])


class ReadLimits(Settings):
    cell_characters: int = Field(10_000_000, ge=1, le=2**31 - 1)
    """The longest cell, line or document."""
    columns: int = Field(2000, ge=1)
    """The most columns in a table."""
    sheet_cells: int = Field(50_000_000, ge=1)
    """The most rows × columns in a spreadsheet, which is held in memory."""
    unpacked_gb: float = Field(20, gt=0)
    """The most that one archive or compressed file may unpack to."""
    unpack_ratio: int = Field(200, ge=1)
    """Past 100 MB, the most times its own size that a file may unpack to."""
    archive_files: int = Field(2_000_000, ge=1)
    """The most files in an archive."""


class ReadSettings(Settings):
    text: Names | None = None
    """The text column, by name or number from 1, or a list of columns to join. Guessed when absent."""
    label: Names | None = None
    """The label column, a list of columns that each mark one label, or `none`. Guessed when absent."""
    title: Name | None = None
    """The title column, or `none`. Guessed when absent."""
    id: Name | None = None
    """The column of document ids, or `none` to number the rows. Guessed when absent."""
    format: Format | None = None
    """The file format; `lines` is a document a line, `files` a document a file. Guessed when absent."""
    encoding: str | None = None
    """The text encoding, such as `cp949`. Guessed when absent."""
    separator: str | None = None
    """The character between cells, `tab`, or `none` for a single column. Guessed when absent."""
    header: Annotated[int, Field(ge=0)] | str | None = None
    """The number of the row that names the columns, rows such as `1-3`, or `none`. Guessed when absent."""
    sheet: Names | None = None
    """The sheet of a workbook, by name or number from 1, or a list. Needed if several hold data."""
    limits: ReadLimits = ReadLimits()
    """Sizes past which a file is refused."""

    @field_validator("header", mode="before")
    @classmethod
    def _header_row(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given.lower() == NONE:
            return 0
        if given.strip().isdecimal():
            return int(given)
        rows = re.fullmatch(r"([1-9]\d{0,5})-(\d{1,6})", given)
        if not rows or int(rows[1]) > int(rows[2]):
            raise ValueError(f"'{given}' names no rows. Give a row's number, rows such as 1-3, or `none`.")
        return given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            "a".encode(given)
        except LookupError:
            raise ValueError(f"unknown encoding '{given}'. Usual ones are utf-8, cp949 and cp1252.") from None
        name = codecs.lookup(given).name
        return "cp949" if name == "euc_kr" else name  # files called EUC-KR are nearly always its superset

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None or given == NONE:
            return given
        separator = _SEPARATORS.get(given.lower(), given)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError(f"{given!r} can't separate cells. Give one character, or `tab`.")
        return separator

    @property
    def header_rows(self) -> range | None:
        """The numbers of the header's rows: an empty range for `none`, and None if they are to be found."""
        if self.header is None:
            return None
        first, _, last = str(self.header).partition("-")
        return range(int(first), int(last or first) + 1) if self.header else range(0)

    def named_columns(self) -> set[str]:
        """The columns that these settings name, folded. They find the header and the separator."""
        return {fold(name) for name in self._column_settings() if name != NONE and not name.isdigit()}

    def _column_settings(self) -> list[str]:
        return [*as_list(self.text), *as_list(self.label), *as_list(self.title), *as_list(self.id)]


class SplitSettings(Settings):
    method: SplitMethod | None = None
    """How to split. When absent: the data's own split if it has one, else `hash`."""
    column: Name | None = None
    """The column that holds the date, the group, or the part's name."""
    validation: float = Field(0.1, gt=0, lt=1)
    """The share for validation, unless that part is given."""
    test: float = Field(0.1, gt=0, lt=1)
    """The share for test, unless that part is given."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Another seed gives another split."""
    near_duplicates: float = Field(0.8, ge=0.5, le=1)
    """Texts that share this much of their 5-letter pieces stay on one side. 1 groups copies only."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February. Needed only if no date in the column settles it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave nothing for train. Lower them.")
        if self.method == "group" and not self.column:
            raise ValueError("a split by group needs its column. Write {method: group, column: NAME}.")
        if self.method in ("hash", "stratified") and self.column:
            raise ValueError(f"the method {self.method} uses no column. Remove `column`.")
        return self


class Parts(Settings):
    train: Sources
    """The training part: a source or a list of them."""
    validation: Sources | None = None
    """The validation part. Carved from train when absent."""
    test: Sources | None = None
    """The test part, which stays whole. Carved from train when absent."""


class DatasetSettings(ReadSettings):
    source: Sources | Parts
    """A file, folder, archive, URL or `sample:NAME`; a list of them; or `train`, `validation` and `test`."""
    language: Language | None = None
    """The language of the text. Guessed when absent."""
    label_separator: str | None = Field(None, min_length=1)
    """What stands between several labels in a cell, such as `,`. With any, a cell may also be a list."""
    levels: Names | None = None
    """The columns that make the label a path in a tree, from the top level down. It replaces `label`."""
    parents: dict[Any, Any] = Field(default_factory=dict)
    """`{parent: [child, child]}` makes a tree of one label column. A child may be a parent too."""
    where: dict[str, list[str]] = Field(default_factory=dict)
    """`{column: value}` or `{column: [values]}` keeps only the rows that have one. `null` is an empty cell."""
    traffic: Source | None = None
    """The folder of a server's `--log`. Its texts join as unlabelled rows, and its feedback labels them."""
    context: Names | None = None
    """Columns that reviewers see beside the text, and models don't."""
    classes: Annotated[dict[str, str], BeforeValidator(parse_classes)] = Field(default_factory=dict)
    """A list of class names, or `{name: description}`. They need no rows, and are enough to train `best`."""
    rename: dict[str, str | None] = Field(default_factory=dict)
    """`{old: new}` fixes or merges labels. `null` drops one; a row with none left is unlabelled."""
    split: SplitSettings = SplitSettings()
    """A method (`hash`, `stratified`, `date`), `group:COLUMN`, a column of part names, or a mapping."""
    duplicates: Literal["drop", "keep"] = "drop"
    """Whether to drop rows that repeat an earlier one. Given test and validation parts keep theirs."""
    clean: CleanSettings = CleanSettings()
    """The cleaning steps."""

    @model_validator(mode="before")
    @classmethod
    def _levels_are_the_label(cls, given: Any) -> Any:
        """The readers find the columns of `levels` as they find those of `label`."""
        if not isinstance(given, dict) or not (levels := given.get("levels")):
            return given
        lowest = levels[-1] if isinstance(levels, list) else levels
        if given.get("label") not in (None, levels, lowest):
            raise ValueError("`levels` names the label's columns. Remove `label` (--label).")
        return {**given, "label": levels}

    @model_validator(mode="after")
    def _one_tree_and_one_label(self) -> Self:
        if self.levels and self.parents:
            raise ValueError("`levels` and `parents` both give a tree. Keep one of them.")
        if self.has_tree and self.multi_label:
            raise ValueError(
                f"multi-label data can't have `{'levels' if self.levels else 'parents'}`: a row on a tree has one "
                "path. Remove that, or else `label_separator` or all but one `label` column."
            )
        return self

    @field_validator("parents", mode="before")
    @classmethod
    def _parents_form_a_tree(cls, given: Any) -> Any:
        declared_paths({} if given is None else given)
        return given or {}

    @field_validator("split", mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        if type(given) not in (str, int):
            return {} if given is None else given
        method, _, column = str(given).partition(":")
        if method in get_args(SplitMethod):
            return {"method": method, "column": column or None}
        return {"method": "hash"} if given == NONE else {"method": "given", "column": given}

    @field_validator("where", mode="before")
    @classmethod
    def _values_as_names(cls, given: Any) -> Any:
        """Give each column a list of values, as text: YAML reads `1` and `true` as a number and a truth value."""
        if given is None:
            return {}
        if not isinstance(given, dict):
            raise ValueError("write {COLUMN: VALUE}, or {COLUMN: [VALUE, VALUE]}.")
        if len({isinstance(column, str) for column in given}) > 1:
            raise ValueError("DVC needs the columns to be all text or all numbers. Write numbers in quotes.")
        where = {}
        for column, wanted in given.items():
            values = wanted if isinstance(wanted, list) else [wanted]
            if not values or any(isinstance(value, list | dict) for value in values):
                raise ValueError(f"'{column}' needs a value, or a list of values.")
            where[readable(str(column))] = [as_name(readable(as_text(value))) for value in values]
        return where

    @field_validator("rename", mode="before")
    @classmethod
    def _labels_as_names(cls, given: Any) -> Any:
        """YAML reads `1` and `true` as a number and a truth value."""
        if not isinstance(given, dict):
            return {} if given is None else given
        if any(isinstance(new, list | dict) for new in given.values()):
            raise ValueError("a label can have only one new name. Write {old: new, other: new}.")
        # DVC sorts the keys of params.yaml, and fails if they are of several types.
        if not any(all(isinstance(old, kind) for old in given) for kind in (str, int | float)):
            unquoted = next(as_text(old) or "null" for old in given if not isinstance(old, str))
            raise ValueError(
                f'DVC needs the old names to be all text or all numbers. Write "{unquoted}" in quotes.'
            )
        return {as_name(as_text(old)): as_name(as_text(new)) or None for old, new in given.items()}

    @property
    def multi_label(self) -> bool:
        """Whether a document may have several labels."""
        return bool(self.label_separator) or (len(as_list(self.label)) > 1 and not self.levels)

    @property
    def has_tree(self) -> bool:
        """Whether the labels form a tree."""
        return bool(self.levels or self.parents)

    @property
    def listed_classes(self) -> dict[str, str]:
        """`classes` under their names after `rename`. Merged classes share their descriptions."""
        listed: dict[str, str] = {}
        for name, description in self.classes.items():
            if new_name := self.rename.get(name, name):
                listed[new_name] = f"{listed.get(new_name, '')} {description}".strip()
        return listed

    def _column_settings(self) -> list[str]:
        return [*super()._column_settings(), *self.where, *as_list(self.context), *as_list(self.split.column)]

    def parts(self) -> list[tuple[str | None, str]]:
        """Each source, after the part that the user gave it as, if any."""
        if isinstance(self.source, Parts):
            return [(part, source) for part, sources in self.source for source in as_list(sources)]
        return [(None, source) for source in as_list(self.source)]

    def sources(self) -> list[str]:
        """Every source, whatever its part."""
        return [source for _, source in self.parts()]
