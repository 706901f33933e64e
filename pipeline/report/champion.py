"""The champion's test result, which is kept in its folder since `evaluate` only ever scores the latest version."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pipeline.base.files import read_versioned, write_json

FORMAT = 1
_FILE = ".result.json"  # hidden, so that it is no part of the model's hash
_QUOTES_TEXT = ("errors", "heat_maps", "samples")  # a model's folder is handed on, so it holds no document


@dataclass(frozen=True)
class ChampionResult:
    version: int
    model_hash: str
    result: dict[str, Any]
    """The version's result.json. A title model's also has `validation`, with its ROUGE-L and its rows."""

    def write(self, folder: Path) -> None:
        """Store the result in the champion's folder, without the documents that it quotes."""
        result: dict[str, Any] = {
            key: [] if key in _QUOTES_TEXT else value for key, value in self.result.items()
        }
        write_json(folder / _FILE, {"format": FORMAT, **asdict(self), "result": result}, indent=None)

    @classmethod
    def read(cls, folder: Path) -> "ChampionResult | None":
        """Load the result from the champion's folder. None if it has none."""
        if not (folder / _FILE).exists():
            return None
        stored = read_versioned(folder / _FILE, FORMAT)
        return cls(stored["version"], stored["model_hash"], stored["result"])
