"""Few-shot fine-tuning of a sentence encoder: each text is drawn towards its class's prototype."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.base.arrays import unit
from pipeline.classify.kernel_ridge import VectorClassifier
from pipeline.classify.losses import label_loss
from pipeline.pretrained.encoders import speed_up
from pipeline.pretrained.sentence import SentenceEncoder
from pipeline.text.documents import Documents
from pipeline.training.batches import make_batches
from pipeline.training.model import FitContext
from pipeline.training.settings import TrainSettings
from pipeline.training.trainer import Objective, Trainer

_SHARPNESS = 20.0  # turns cosines into logits
_BATCH_SIZE, _VALIDATION_BATCH_SIZE = 16, 64
_BATCH_CHARACTERS = 12_000


@dataclass(frozen=True)
class FineTuning:
    """How an encoder is fine-tuned."""

    epochs: int
    learning_rate: float
    device: str
    max_characters: int
    """Only this much of a document's start is trained on."""


class PrototypeNetwork(nn.Module):
    def __init__(self, encoder: Any, prompt: str, centre: np.ndarray, prototypes: np.ndarray) -> None:
        super().__init__()
        self.encoder, self.prompt = encoder, prompt
        self.centre = nn.Parameter(torch.from_numpy(centre))
        self.prototypes = nn.Parameter(torch.from_numpy(prototypes))

    def forward(self, texts: list[str]) -> Tensor:
        """The scaled cosine of each text's vector and each class's prototype, [texts, labels]."""
        inputs = self.encoder.preprocess(texts, prompt=self.prompt or None)
        on_device = {
            key: value.to(self.centre.device) if isinstance(value, Tensor) else value
            for key, value in inputs.items()
        }
        vectors = nn.functional.normalize(self.encoder(on_device)["sentence_embedding"].float())
        return _SHARPNESS * nn.functional.normalize(vectors - self.centre) @ self.prototypes.T


def fine_tune(
    model: VectorClassifier,
    encoder: SentenceEncoder,
    tuning: FineTuning,
    train: Documents,
    validation: Documents,
    context: FitContext,
) -> None:
    """Train the model's encoder in place, on each document's first piece.

    The prototypes start as the classes' mean vectors. A random head would send noise into the encoder.
    """
    seed = model.settings.seed
    multilabel = model.criterion.multilabel
    targets = model.targets(train)
    vectors = model.embed(train)  # [documents, width]
    membership = model.membership(targets)  # [documents, labels]
    centre = vectors.mean(0)
    torch.manual_seed(seed)
    prototypes = unit(membership.T @ unit(vectors - centre)).astype(np.float32)
    network = PrototypeNetwork(encoder.model, encoder.prompt, centre, prototypes)
    if transformer := getattr(encoder.model[0], "auto_model", None):
        speed_up(transformer)
    texts = [text[: tuning.max_characters] for text in train.texts]
    weights = torch.from_numpy(model.class_weights(targets))

    def loss(rows: np.ndarray, step: int) -> tuple[Tensor, dict[str, float]]:
        logits = network([texts[row] for row in rows])
        wanted = torch.from_numpy(targets[rows]).to(logits.device)
        return label_loss(logits, wanted, weights.to(logits.device), multilabel=multilabel), {}

    def validate() -> dict[str, float]:
        held_out = [text[: tuning.max_characters] for text in validation.texts]
        logits = np.empty((len(held_out), len(model.labels)))
        for rows in make_batches(
            _lengths(held_out), encoder.batch_size or _VALIDATION_BATCH_SIZE, _BATCH_CHARACTERS
        ):
            logits[rows] = network([held_out[row] for row in rows]).cpu().numpy()
        return model.validation_metrics(logits, model.targets(validation))

    training = TrainSettings(
        seed=seed,
        device=tuning.device,
        epochs=tuning.epochs,
        batch_size=encoder.batch_size or _BATCH_SIZE,
        batch_tokens=_BATCH_CHARACTERS,
        learning_rate=tuning.learning_rate,
        schedule="linear",
        clip=1.0,
        average=False,
        checkpoint_seconds=300,
    )
    Trainer(network, training, Objective(_lengths(texts), loss, validate), context).fit()
    encoder.identity = None
    encoder.round_weights()


def _lengths(texts: list[str]) -> np.ndarray:
    return np.array([len(text) for text in texts])
