"""A pretend CUDA card for the CPU build of torch: real CPU tensors, tagged as on the card or on the host.

Code takes its CUDA branches with real values. Mixing tags, `.numpy()` on the card, and clashes of dtype under
CUDA's autocast raise. Backward passes run, but are not checked for mixing.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

CARD, CPU = torch.device("cuda", 0), torch.device("cpu")
LOW = {
    "linear",
    "matmul",
    "__matmul__",
    "mm",
    "bmm",
    "addmm",
    "conv1d",
    "conv2d",
    "scaled_dot_product_attention",
}
HIGH = {"exp", "log", "pow", "__pow__", "sum", "cumsum", "softmax", "log_softmax", "layer_norm", "logsumexp"}
HIGH |= {"cross_entropy", "binary_cross_entropy_with_logits"}
MAY_MIX = {"copy_", "__getitem__", "__setitem__", "_has_compatible_shallow_copy_type", "gru", "__set__"}
ON_CARD = {"device": CARD, "is_cuda": True, "is_cpu": False}


def where(tensor):
    return getattr(tensor, "_where", None)


def tag(result, place):
    for leaf in tree_leaves(result):
        if isinstance(leaf, Tensor):
            leaf._where = place
    return result


def place_of(device):
    return "card" if torch.device(device).type == "cuda" else "host"


class PretendCuda(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = 0  # on the card
        self.autocasting = False

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_card = any(where(tensor) == "card" for tensor in tensors)
        if name == "__get__" and on_card:
            attribute = func.__self__.__name__
            return ON_CARD[attribute] if attribute in ON_CARD else tag(func(*args), "card")
        if name == "_parse_to":
            return func(*args, **kwargs)
        if name == "numpy" and on_card:
            raise TypeError("can't convert cuda tensor to numpy")
        if name in ("to", "cpu"):
            return self.move(name, args, kwargs)

        place = "card" if on_card else "host" if not tensors or any(map(where, tensors)) else None
        if kwargs.get("device") is not None:
            place = place_of(kwargs["device"])
            if place == "card":
                kwargs["device"] = CPU
        if on_card:
            self.operations += 1
            args, kwargs = self.checked(name, tensors, args, kwargs)
        if name == "__set__" and func.__self__.__name__ == "data":
            tag(args[0], where(args[1]))
        result = func(*args, **kwargs)
        in_place = name.endswith("_") and not name.endswith("__") and tensors
        return result if in_place else tag(result, place)

    def move(self, name, args, kwargs):
        source, copy = args[0], kwargs.pop("copy", False)
        device, dtype = (CPU, None) if name == "cpu" else torch._C._nn._parse_to(*args[1:], **kwargs)[:2]
        like = where(args[1]) if len(args) > 1 and isinstance(args[1], Tensor) else None
        place = like or (where(source) if device is None else place_of(device))
        moved = (place == "card") != (where(source) == "card")
        return tag(source.to(dtype or source.dtype, copy=copy or moved), place)

    def checked(self, name, tensors, args, kwargs):
        """The arguments of an operation on the card, as autocast would cast them."""
        mixed = any(where(tensor) == "host" and tensor.ndim for tensor in tensors)
        if mixed and (name not in MAY_MIX or (name == "__getitem__" and where(args[0]) == "host")):
            raise RuntimeError(f"{name}: tensors on both cuda:0 and cpu")
        if self.autocasting and name in ("lstm", "gru"):
            raise RuntimeError("RNN under autocast")
        if self.autocasting and name in LOW | HIGH:
            dtype = torch.bfloat16 if name in LOW else torch.float32
            return tree_map_only(
                Tensor, lambda t: t.to(dtype) if t.is_floating_point() else t, (args, kwargs)
            )
        return args, kwargs


@contextmanager
def pretend_cuda():
    mode, from_numpy, generator, parameter = (
        PretendCuda(),
        torch.from_numpy,
        torch.Generator,
        nn.Parameter.__new__,
    )

    class Autocast:
        def __init__(self, kind, dtype=None, enabled=True):
            self.kind, self.enabled = kind, enabled

        def __enter__(self):
            self.before = mode.autocasting
            if self.kind == "cuda":
                mode.autocasting = self.enabled

        def __exit__(self, *_):
            mode.autocasting = self.before

    class HostGenerator:
        def __new__(cls, device="cpu"):
            return generator()

    def new_parameter(cls, data=None, requires_grad=True):
        return tag(parameter(cls, data, requires_grad), where(data))

    patches = {
        "pipeline.base.device.devices": lambda: ["cuda", "cuda:0", "cpu"],
        "torch.cuda.is_bf16_supported": lambda **_: True,
        "torch.cuda.get_rng_state": lambda *_: torch.zeros(16, dtype=torch.uint8),
        "torch.cuda.set_rng_state": lambda *_: None,
        "torch.autocast": Autocast,
        "torch.nn.Parameter.__new__": new_parameter,
        "torch.from_numpy": lambda array: tag(from_numpy(array), "host"),
        "torch.Generator": HostGenerator,
        "torch.nn.RNNBase.flatten_parameters": lambda self: None,
    }
    with ExitStack() as stack:
        for name, value in patches.items():
            stack.enter_context(patch(name, value))
        with mode:
            yield mode
