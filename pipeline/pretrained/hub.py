"""Finding a pretrained model: in a folder, or on the Hugging Face hub."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import digest, file_sha256
from pipeline.base.walk import data_files

SENTENCE_ENCODERS = {
    "ko": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "en": "sentence-transformers/all-MiniLM-L6-v2",
}
"""The default for each language."""
REMEDY = "Set `encoder` to a model's name on Hugging Face, or to a folder that holds its files."


@dataclass(frozen=True)
class Pretrained:
    name: str
    """As the user wrote it."""
    source: str
    """A folder, or the name on the hub."""
    commit: str | None
    """None for a folder."""

    def identity(self) -> str:
        """Changes when the model does."""
        if self.commit:
            return digest([self.source, self.commit])
        return digest([file_sha256(path) for path in data_files(Path(self.source))])


def find_pretrained(name: str, revision: str | None, base: Path) -> Pretrained:
    """A folder (relative to `base`), or else the hub's commit. With no hub in reach, a downloaded copy serves."""
    if (folder := base / Path(name).expanduser()).is_dir():
        return Pretrained(name, str(folder), None)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import errors, hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        try:
            path = hf_hub_download(name, "config.json", revision=revision)
        except errors.RemoteEntryNotFoundError:  # a static sentence encoder has no transformer
            path = hf_hub_download(name, "modules.json", revision=revision)
    except (OSError, ValueError) as error:
        raise opening_error(name, error) from None
    return Pretrained(name, name, Path(path).parent.name)


def is_in_reach(name: str) -> bool:
    """Whether a hub's model has been downloaded, or the hub has it now. It asks once, where a download retries."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if isinstance(try_to_load_from_cache(name, "config.json"), str):
        return True
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=10)
    except Exception as error:
        if isinstance(error, OSError) or _is_outage(error):
            return False
        raise
    return True


def import_transformers() -> Any:
    """The library, quiet, and kept from fetching and running kernels from the hub, as it would on CUDA."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    import transformers

    # It would list the pretraining head's weights, which an encoder has no use for.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def opening_error(name: str, error: BaseException) -> MunseoError:
    """A hub that is down or out of reach may be back soon. Anything else is the user's to correct."""
    cause = f"Could not open the encoder '{name}': {(str(error).strip() or repr(error)).splitlines()[0]}"
    if _is_outage(error):
        return TransientError(
            cause, "The model hub is not in reach. Try again, or set `encoder` to a folder."
        )
    return MunseoError(cause, REMEDY)


def _is_outage(error: BaseException | None) -> bool:
    """The libraries wrap the network's own error in theirs."""
    while error is not None:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status is not None:
            return status == 429 or status >= 500
        if any(kind.__name__ == "TransportError" for kind in type(error).__mro__):
            return True
        error = error.__cause__ or error.__context__
    return False
