"""Tensors on disk, as safetensors: a network's weights, and the trainer's checkpoints."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pipeline.base.console import log
from pipeline.base.files import atomic_file

FORMAT = 1
Groups = dict[str, dict[str, Tensor]]


def _save(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    separate, stores = {}, set()
    for name, tensor in tensors.items():  # safetensors refuses tied weights, so all but the first are copied
        store = tensor.untyped_storage().data_ptr()
        separate[name] = tensor.detach().to("cpu", copy=store in stores).contiguous()
        stores.add(store)
    with atomic_file(path) as draft:
        save_file(separate, draft, metadata)
        draft.chmod(path.parent.stat().st_mode & 0o666)  # safetensors makes its files private


def save_weights(network: nn.Module, path: Path) -> None:
    """Write the network's state as safetensors."""
    _save(path, network.state_dict())


def load_weights(network: nn.Module, path: Path) -> None:
    """Load what `save_weights` wrote into a network of the same shape."""
    network.load_state_dict(load_file(path))


def save_checkpoint(path: Path, fingerprint: str, progress: dict[str, Any], groups: Groups) -> None:
    """Write all that training needs in order to resume.

    Args:
        path: A safetensors file.
        fingerprint: Stands for the data, settings and code. `load_checkpoint` must be given the same one.
        progress: The trainer's position, as JSON.
        groups: Named tensors by group, such as the network's and the optimizer's.
    """
    tensors = {
        f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()
    }
    metadata = {"format": str(FORMAT), "fingerprint": fingerprint, "progress": json.dumps(progress)}
    _save(path, tensors, metadata)


def load_checkpoint(path: Path, fingerprint: str) -> tuple[dict[str, Any], Groups] | None:
    """None if there is no checkpoint that this run may use."""
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            if (metadata["format"], metadata["fingerprint"]) != (str(FORMAT), fingerprint):
                log.info("The checkpoint is from other settings, data or code, so training starts afresh.")
                return None
            groups: Groups = {}
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/", 1)
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except SafetensorError as error:
        log.warning("The checkpoint %s is damaged (%s), so training starts afresh.", path, error)
        return None
    return json.loads(metadata["progress"]), groups
