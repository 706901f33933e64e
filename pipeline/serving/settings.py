"""The server's settings. `munseo serve` and a package's `serve.py` both make their options from these."""

from dataclasses import dataclass, field, fields
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.ports import LOOPBACK

API_KEY = "MUNSEO_API_KEY"


def _option(default: Any, explanation: str, least: float | None = None, most: float = float("inf")) -> Any:
    return field(default=default, metadata={"help": explanation, "least": least, "most": most})


@dataclass(frozen=True)
class ServerSettings:
    port: int = _option(8000, "0 takes any free port.", 0, 65535)
    host: str = _option(LOOPBACK, f"Set {API_KEY} before you widen this.")
    workers: int = _option(1, "Processes, each with its own copy of the model.", 1)
    max_megabytes: float = _option(10, "The largest request.", 0.001)
    max_rows: int = _option(10_000, "The most texts in a request.", 1)
    max_characters: int = _option(20_000, "The rest of a longer text is not read.", 1)
    max_queue: int = _option(50_000, "The most texts that may wait in a worker. Then it answers 503.", 1)
    body_seconds: float = _option(30, "The time allowed for a request's headers, and for its body.", 0.001)
    grace_seconds: float = _option(10, "The time that requests have to finish after SIGTERM.", 0)

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            least, most = option.metadata["least"], option.metadata["most"]
            if least is not None and not least <= value <= most:
                bound = f"at most {most:g}" if value > most else f"at least {least:g}"
                raise MunseoError(f"{flag(option.name)} is {value}.", f"It must be {bound}.")


def flag(name: str) -> str:
    """The command-line option of a setting."""
    return "--" + name.replace("_", "-")
