"""Finding a pretrained model: in a folder, or on the Hugging Face hub."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import digest, file_sha256, read_json
from pipeline.base.walk import data_files

SENTENCE_ENCODERS = {
    "ko": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "en": "sentence-transformers/all-MiniLM-L6-v2",
}
"""The default for each language."""
REMEDY = "Set `encoder` to a model's name on Hugging Face, or to a folder that holds its files."
OPENING_ERRORS = (OSError, ValueError, RuntimeError, TypeError, ImportError)
"""What Hugging Face's libraries raise for a model that they can't open."""
_MODULES = "modules.json"
_MAX_REASON_LENGTH = 600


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

    def transformer_folder(self) -> str:
        """Return the subfolder with the transformer's files: empty, or `0_Transformer` in an older layout."""
        modules = Path(self.source, _MODULES)
        if self.commit:
            from huggingface_hub import errors, hf_hub_download

            try:
                modules = Path(hf_hub_download(self.source, _MODULES, revision=self.commit))
            except errors.EntryNotFoundError:
                return ""
        return read_json(modules)[0]["path"] if modules.exists() else ""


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
        except errors.RemoteEntryNotFoundError:  # a static encoder, or an older layout
            path = hf_hub_download(name, _MODULES, revision=revision)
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
    """Explain a library's error. A hub that is out of reach may be back soon; the rest is the user's to correct."""
    from huggingface_hub.errors import GatedRepoError

    if any(isinstance(cause, GatedRepoError) for cause in _causes(error)):
        return MunseoError(
            f"The encoder '{name}' is gated.",
            "Accept its terms on its page at Hugging Face, and log in with `hf auth login` or set HF_TOKEN.",
        )
    reason = " ".join(str(error).split()) or repr(error)
    cause = f"Could not open the encoder '{name}': {reason[:_MAX_REASON_LENGTH]}"
    if _is_outage(error):
        remedy = "The model hub is not in reach. Try again, or set `encoder` to a folder."
        return TransientError(cause, remedy)
    return MunseoError(cause, REMEDY)


def _is_outage(error: BaseException) -> bool:
    for cause in _causes(error):
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status is not None:
            return status == 429 or status >= 500
        if any(kind.__name__ == "TransportError" for kind in type(cause).__mro__):
            return True
    return False


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and those that led to it. The libraries wrap the network's own error in theirs."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
