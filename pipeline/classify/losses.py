"""The training loss of every classifier that is a network."""

import torch
from torch import Tensor, nn


def label_loss(
    logits: Tensor, targets: Tensor, class_weights: Tensor, smoothing: float = 0.0, multilabel: bool = False
) -> Tensor:
    """The mean over documents. `targets` is [documents] indices, or [documents, labels] bool or probabilities."""
    logits = logits.float()
    if not multilabel and targets.dtype != torch.bool:
        losses = nn.functional.cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
        weights = class_weights[targets] if targets.ndim == 1 else targets @ class_weights
        return (losses * weights).mean()
    wanted = targets.float() * (1 - smoothing) + smoothing / targets.shape[1]
    return nn.functional.binary_cross_entropy_with_logits(
        logits, wanted, pos_weight=class_weights, reduction="sum"
    ) / len(targets)
