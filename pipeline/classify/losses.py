"""The training loss of every classifier that is a network."""

import torch
from torch import Tensor, nn


def label_loss(
    logits: Tensor, targets: Tensor, class_weights: Tensor, smoothing: float = 0.0, multilabel: bool = False
) -> Tensor:
    """Compute the mean cross-entropy of a batch.

    Args:
        logits: [documents, labels].
        targets: [documents] indices, or [documents, labels] bool or probabilities.
        class_weights: [labels], from `Classifier.class_weights`.
        smoothing: The share of each target that is spread over all classes.
        multilabel: Whether each label has a sigmoid of its own. Bool targets always do.
    """
    logits = logits.float()
    if not multilabel and targets.dtype != torch.bool:
        losses = nn.functional.cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
        weights = class_weights[targets] if targets.ndim == 1 else targets @ class_weights
        return (losses * weights).mean()
    smoothed = targets.float() * (1 - smoothing) + smoothing / targets.shape[1]
    total = nn.functional.binary_cross_entropy_with_logits(
        logits, smoothed, pos_weight=class_weights, reduction="sum"
    )
    return total / len(targets)
