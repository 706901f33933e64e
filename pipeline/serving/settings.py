"""The server's settings. `munseo serve` and a package's `serve.py` both make their options from these."""

from dataclasses import dataclass, field, fields
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.ports import LOOPBACK

API_KEY = "MUNSEO_API_KEY"


def _option(
    default: Any, explanation: str, minimum: float | None = None, maximum: float = float("inf")
) -> Any:
    return field(default=default, metadata={"help": explanation, "min": minimum, "max": maximum})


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
    log: str = _option("", "A folder in which to keep requests, answers and feedback. None by default.")
    log_days: float = _option(30, "The longest that the log keeps a line.", 0.001, 36_500)
    log_megabytes: float = _option(
        200, "The most that the log may hold. The oldest files go first.", 0.001, 1e9
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            minimum, maximum = option.metadata["min"], option.metadata["max"]
            if minimum is not None and not minimum <= value <= maximum:
                bound = f"at most {maximum:g}" if value > maximum else f"at least {minimum:g}"
                raise MunseoError(f"{flag(option.name)} is {value}.", f"It must be {bound}.")


def flag(name: str) -> str:
    """The command-line option of a setting."""
    return "--" + name.replace("_", "-")
