"""Where everything lies in a workspace. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipeline.base.errors import MunseoError, suggest
from pipeline.base.files import draft_prefix, real_path
from pipeline.base.locate import Locator

FORMAT = 2  # 1 gave DVC all of an entry's keys to watch, and had no students; it runs as it is
NONE = "none"
MODEL_SUFFIX = ".model"
"""After the name of a model or an ensemble, makes it the `features` of a student."""
WAITING = "waiting.txt"
"""The only file in the folder of a model that can't be trained yet."""
KEEP = 5
"""How many of an entry's versions `munseo gc` keeps by default."""
SECTIONS = ("crawls", "datasets", "embeddings", "graphs", "models", "ensembles")


@dataclass(frozen=True)
class Workspace:
    """A folder with params.yaml and dvc.yaml. Its methods give the paths inside it."""

    root: Path
    """Holds params.yaml and DVC's outputs."""
    home: Path
    """Holds what outlives a run. It differs from `root` in the copy that `dvc exp run --temp` makes."""

    @classmethod
    def find(cls, start: Path = Path()) -> "Workspace":
        """Find the workspace that `start` is in."""
        start = real_path(start)
        for folder in (start, *start.parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                real = Path(os.environ.get("DVC_ROOT") or folder)
                return cls(folder, real if folder.is_relative_to(real / ".dvc") else folder)
        raise MunseoError(
            f"{start} is not in a workspace: there is no params.yaml with a dvc.yaml.",
            "Change to your workspace, or make one with `munseo init DIR --data FILE`.",
        )

    @cached_property
    def params(self) -> dict[str, Any]:
        """The contents of params.yaml."""
        from ruamel.yaml import YAML, YAMLError  # YAML 1.2, as DVC reads it

        try:
            params = YAML(typ="safe").load((self.root / "params.yaml").read_text(encoding="utf-8"))
        except (YAMLError, UnicodeDecodeError) as error:
            raise MunseoError(f"params.yaml is not valid UTF-8 YAML: {error}", "Correct it.") from None
        if not isinstance(params, dict):
            raise MunseoError("params.yaml holds no sections.", f"It needs: {', '.join(SECTIONS)}.")
        return params

    def entry(self, section: str, name: str) -> dict[str, Any]:
        """Return a copy of an entry's keys. An unknown name raises MunseoError."""
        entries = self.params.get(section) or {}
        if name not in entries:
            raise MunseoError(f"params.yaml has no '{name}' under {section}.", suggest(name, entries))
        return dict(entries[name])

    def trained_entries(self) -> list[str]:
        """List the names of the models and the ensembles."""
        return [name for section in ("models", "ensembles") for name in self.params.get(section) or {}]

    def section_of(self, name: str) -> str:
        """Where a trained model's entry is: `models` or `ensembles`."""
        sections = {
            key: section for section in ("models", "ensembles") for key in self.params.get(section) or {}
        }
        if name not in sections:
            raise MunseoError(f"params.yaml has no '{name}' under models.", suggest(name, sections))
        return sections[name]

    def dataset_of(self, name: str) -> str:
        """The data set that a model or an ensemble learns from."""
        entry = self.entry(self.section_of(name), name)
        return (
            self.entry("models", entry["members"][0])["dataset"]
            if entry.get("members")
            else entry.get("dataset", "")
        )

    def features_of(self, model: str) -> Path | None:
        """The folder of the vectors, the graph or the teacher that a `models` entry names."""
        name = self.entry("models", model)["features"]
        if name.endswith(MODEL_SUFFIX):
            return self.model(name.removesuffix(MODEL_SUFFIX))
        return None if name == NONE else self.features(name)

    def names_tokenizer(self, dataset: str) -> bool:
        """Whether a data set's entry names its tokenizer, and so asks for its tokens."""
        return self.entry("datasets", dataset).get("tokenizer") is not None

    @property
    def locate(self) -> Locator:
        """Finds the file behind a source, and downloads it if it is a URL."""
        return _WorkspaceLocator(self.home, self.state / "downloads", self.root)

    @property
    def state(self) -> Path:
        """The folder for what must outlive a run, which DVC leaves alone."""
        return self.home / ".munseo"

    def scratch(self) -> TemporaryDirectory[str]:
        """Make a temporary folder on the workspace's disk, which `check` clears away after a crash."""
        self.state.mkdir(exist_ok=True)
        return TemporaryDirectory(prefix=draft_prefix(), dir=self.state, ignore_cleanup_errors=True)

    def checked(self, stage: str, name: str) -> Path:
        """The fingerprint that `check` writes for a stage of an entry."""
        return self.root / "data" / "checked" / stage / f"{name}.json"

    def checkpoints(self, name: str) -> Path:
        """The folder of an entry's checkpoints. It is under `root`, so each experiment has its own."""
        return self.root / ".munseo" / "checkpoints" / name

    def snapshot(self, crawl: str) -> Path:
        """The articles that a crawl has collected."""
        return self.root / "data" / "crawled" / crawl / "articles.parquet"

    def corrections(self, dataset: str) -> Path:
        """The decisions made in `munseo review`. git tracks it."""
        return self.home / "corrections" / f"{dataset}.jsonl"

    def discovery(self, dataset: str) -> Path:
        """The groups that `munseo discover` last found, which the report shows."""
        return self.state / "groups" / f"{dataset}.json"

    def is_trained(self, name: str) -> bool:
        """Whether the entry has a model, and doesn't just wait for labels."""
        return self.model(name).exists() and not (self.model(name) / WAITING).exists()

    def prepared(self, dataset: str) -> Path:
        """The folder of a data set's cleaned and split documents, and its card."""
        return self.root / "data" / "prepared" / dataset

    def tokenized(self, dataset: str) -> Path:
        """The folder that `tokenize` writes for a data set."""
        return self.root / "data" / "tokenized" / dataset

    def documents(self, dataset: str) -> Path:
        """A data set's documents, with their tokens."""
        return self.tokenized(dataset) / "documents.parquet"

    def features(self, name: str) -> Path:
        """The folder of an `embeddings` or `graphs` entry."""
        return self.root / "data" / "features" / name

    def model_marker(self, name: str) -> Path:
        """The file that holds a model's hash, where the stages of its students can depend on it."""
        return self.features(name + MODEL_SUFFIX)

    def run_record(self, name: str) -> Path:
        """The folder of a model's or an ensemble's run.json."""
        is_ensemble = name in (self.params.get("ensembles") or {})
        return self.root / "data" / ("combined" if is_ensemble else "runs") / name

    def gathered(self, ensemble: str) -> Path:
        """The hashes of an ensemble's members."""
        return self.root / "data" / "gathered" / f"{ensemble}.json"

    def model(self, name: str) -> Path:
        """The folder of an entry's latest model."""
        return self.root / "models" / name

    def champion(self, name: str) -> Path:
        """A copy of the registry's champion, which DVC tracks so that a clone has it too."""
        return self.root / "models" / f"{name}@champion"

    def report(self, section: str, name: str) -> Path:
        """The folder of an entry's results."""
        return self.root / "reports" / section / name


@dataclass(frozen=True)
class _WorkspaceLocator(Locator):
    """A user's files lie in the real workspace, but a crawl's snapshot is an output of this run."""

    root: Path

    def __call__(self, source: str) -> Path:
        return super().__call__(str(self.root / source) if crawl_of(source) else source)


def crawl_of(source: str) -> str | None:
    """The crawl whose output `source` names, if any."""
    parts = Path(source).parts
    return parts[2] if len(parts) > 2 and parts[:2] == ("data", "crawled") else None


def find_vectors(name: str) -> Path:
    """The folder of an `embeddings` entry, or `name` itself if it is a folder of vectors."""
    if (Path(name) / "vectors.safetensors").is_file():
        return Path(name)
    workspace = Workspace.find()
    workspace.entry("embeddings", name)
    return workspace.features(name)
