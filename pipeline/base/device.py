"""Choosing the device, and the precision on it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pipeline.base.errors import MunseoError


def devices() -> list[str]:
    """Those that are present, best first."""
    cards = [f"cuda:{i}" for i in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    return [*["cuda"] * bool(cards), *cards, *["mps"] * torch.backends.mps.is_available(), "cpu"]


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA, then MPS, then the CPU. A device that is named and absent is an error."""
    present = devices()
    if name != "auto" and name not in present:
        raise MunseoError(
            f"The device '{name}' was asked for, but torch {torch.__version__} finds only: {', '.join(present)}.",
            "Set `device: auto`, or install a build of torch for that device.",
        )
    return torch.device(present[0] if name == "auto" else name)


def mixed_precision(device: torch.device, wanted: bool) -> torch.autocast:
    """bfloat16 on CUDA cards that have it natively. It has float32's range, so no loss scaling is needed."""
    safe = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if safe else "cpu", torch.bfloat16, enabled=wanted and safe)


@contextmanager
def predicting(network: torch.nn.Module) -> Iterator[None]:
    """No dropout, no gradients and full float32, so that every device and batch gives the same answer."""
    was_training = network.training
    network.eval()
    try:
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield
    finally:
        network.train(was_training)
