"""Choosing the device, and the precision on it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from pipeline.base.console import log
from pipeline.base.errors import MunseoError

_BUILD_REMEDY = (
    "PyPI's torch needs a driver for CUDA 13 on Linux, and has no CUDA on Windows. Update the driver, or install "
    "the build for your card from pytorch.org."
)


def devices() -> list[str]:
    """Those that torch finds."""
    found = []
    if torch.cuda.is_available():
        found += ["cuda", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        found.append("mps")
    return [*found, "cpu"]


def choose_device(name: str) -> torch.device:
    """`auto` takes a CUDA card that works, and else the CPU. A device that is named and absent is an error.

    MPS must be named: it keeps a compiled graph for every shape of batch, and has not been measured.
    """
    present = devices()
    if name == "auto":
        return torch.device("cuda" if _card_is_usable("cuda" in present) else "cpu")
    if name not in present:
        lacks_cuda = name.startswith("cuda") and "cuda" not in present
        raise MunseoError(
            f"The device '{name}' was asked for, but torch {torch.__version__} finds only: {', '.join(present)}.",
            f"{_BUILD_REMEDY} Or set `device: auto`." if lacks_cuda else "Name one of those, or `auto`.",
        )
    return torch.device(name)


def _card_is_usable(found: bool) -> bool:
    if found:
        fault = _card_fault()
    elif shutil.which("nvidia-smi") and "CUDA_VISIBLE_DEVICES" not in os.environ:
        fault = "it finds none"
    else:
        return False
    if fault:
        _warn_once(f"There is an NVIDIA driver, but torch {torch.__version__} can't use a card ({fault}).")
    return not fault


def _card_fault() -> str:
    """Why a small operation fails on the card, as it does where torch has no kernels for it; or nothing."""
    try:
        square = torch.ones(2, 2, device="cuda")
        (square @ square).sum().item()
    except RuntimeError as error:
        return str(error).strip().splitlines()[0]
    return ""


@cache
def _warn_once(cause: str) -> None:
    log.warning("%s Going on with the CPU. %s `device: cpu` silences this.", cause, _BUILD_REMEDY)


def mixed_precision(device: torch.device, wanted: bool, on_cpu: bool = False) -> torch.autocast:
    """bfloat16 on CUDA cards that have it natively, and with `on_cpu` on such CPUs too.

    It has float32's range, so no loss scaling is needed.
    """
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16, enabled=wanted)
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and on_cpu and native)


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
