"""Which device a model's settings lead to. torch is imported only where the answer depends on it."""

from collections.abc import Mapping
from importlib import metadata
from typing import Any


def training_device(settings: Mapping[str, Any]) -> str:
    """The device that training with these settings takes. A model without the key `device` takes the CPU."""
    name = settings.get("device", "cpu")
    if name == "cpu" or (name == "auto" and metadata.version("torch").endswith("+cpu")):
        return "cpu"
    from pipeline.base.device import choose_device

    return str(choose_device(name))


def predicting_device(settings: Mapping[str, Any]) -> str:
    """The device that training named, unless the model has come to a machine without it."""
    name = settings.get("device", "cpu")
    if name in ("auto", "cpu"):
        return name
    from pipeline.base.device import devices

    return name if name in devices() else "auto"
