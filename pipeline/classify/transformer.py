"""A pretrained Hugging Face encoder, fine-tuned with a linear layer on the mean of its last states."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.base.files import read_json, write_json
from pipeline.classify.network import NetworkClassifier, NetworkSettings
from pipeline.nn.dropout import Dropout
from pipeline.pretrained.encoders import (
    freeze,
    load_encoder,
    longest_input,
    open_saved,
    save_encoder,
    speed_up,
)
from pipeline.pretrained.hub import find_pretrained
from pipeline.text.documents import Documents, offsets
from pipeline.training.model import FitContext
from pipeline.training.search import Span
from pipeline.training.weights import load_weights, save_weights

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

ENCODERS = {"ko": "klue/roberta-base", "en": "FacebookAI/roberta-base"}
_TEXTS_AT_ONCE = 2048
LETTERS_PER_PIECE = 20  # more than any text averages, so a huge cell need not be tokenized whole


class TransformerSettings(NetworkSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        "learning_rate": Span(1e-5, 2e-4),
        "batch_size": [16, 32],
        "epochs": [2, 3, 4],
    }
    GRID: ClassVar[dict[str, list[Any]]] = {"learning_rate": [2e-5, 3e-5, 5e-5], "batch_size": [16, 32]}

    encoder: str | None = None
    """A Hugging Face name, or a folder. By default `klue/roberta-base` or `FacebookAI/roberta-base`."""
    revision: str | None = None
    """The branch, tag or commit of a named encoder. A commit makes training repeatable."""
    max_length: int | None = Field(None, ge=4)
    """Word pieces past this are not read. By default as many as the encoder takes, up to 256."""
    frozen_layers: int = Field(0, ge=0)
    """Leave this many of the lowest layers, and the embeddings, as they are. A frozen layer costs a third."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout before the output layer."""
    epochs: int = Field(3, ge=1)
    """The most passes over the training documents."""
    batch_size: int | None = Field(16, ge=1)
    """Documents in a batch."""
    batch_tokens: int = Field(4096, ge=1)
    """A batch also ends at this many word pieces, which bounds memory on long documents."""
    learning_rate: float = Field(3e-5, gt=0)
    """The highest rate."""
    schedule: Literal["constant", "linear"] = "linear"
    """`linear` raises the rate over the first tenth of all steps, and lowers it to 0 over the rest."""
    clip: float | None = Field(1.0, gt=0)
    """The largest gradient norm; null for no clipping."""
    average: bool = False
    """Validate and keep a moving average of the weights, which is steadier than the last step's."""
    checkpoint_seconds: float = Field(300, ge=0)
    """The most training time that a crash can lose."""

    def side_folders(self) -> list[str]:
        return [self.encoder] if self.encoder else []

    def reads_tokens(self, named_tokenizer: bool) -> bool:
        return False


class WordPieces:
    """The cleaned text in the encoder's own word pieces. The data set's tokenizer plays no part."""

    def __init__(self, texts: Sequence[str], tokenizer: "PreTrainedTokenizerBase", max_length: int) -> None:
        self.padding = tokenizer.pad_token_id or 0
        rows = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = [text[: max_length * LETTERS_PER_PIECE] for text in texts[start : start + _TEXTS_AT_ONCE]]
            # A text that spells out a special token, such as [SEP], stays text.
            found = tokenizer(some, truncation=True, max_length=max_length, split_special_tokens=True)
            rows += [np.array(ids or [self.padding], np.int32) for ids in found["input_ids"]]
        self.lengths = np.array([len(row) for row in rows], np.int64)
        self.starts = offsets(self.lengths)
        self.ids = np.concatenate([np.empty(0, np.int32), *rows])

    def batch(self, documents: np.ndarray) -> tuple[Tensor, Tensor]:
        """Ids and their mask, both [documents, longest]."""
        steps = np.arange(self.lengths[documents].max())
        mask = steps < self.lengths[documents, None]
        positions = (self.starts[documents, None] + steps) * mask  # 0 past a document's end
        ids = np.where(mask, self.ids[positions], self.padding)
        return torch.from_numpy(ids).long(), torch.from_numpy(mask).long()


class EncoderNetwork(nn.Module):
    def __init__(self, encoder: Any, classes: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(encoder.config.hidden_size, classes)

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        ids, mask = (part.to(self.output.weight.device) for part in batch)
        encoded = self.encoder(input_ids=ids, attention_mask=mask)
        states = encoded.last_hidden_state  # [documents, pieces, hidden]
        means = (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)  # [documents, hidden]
        return self.output(self.dropout(means))


class Transformer(NetworkClassifier[TransformerSettings]):
    settings_class = TransformerSettings
    reads_tokens = False
    network: EncoderNetwork
    tokenizer: "PreTrainedTokenizerBase"
    max_length: int

    def start(self, train: Documents, context: FitContext) -> None:
        settings = self.settings
        name = settings.encoder or ENCODERS[context.language]
        found = find_pretrained(name, settings.revision, context.base)
        context.note("encoder.txt", f"{name} {found.commit or ''}".strip())
        encoder, self.tokenizer = load_encoder(found, train.texts)
        self.max_length = longest_input(encoder, self.tokenizer, settings.max_length)
        freeze(encoder, settings.frozen_layers)
        speed_up(encoder)
        self.network = EncoderNetwork(encoder, len(self.labels), settings.dropout)

    def inputs(self, documents: Documents) -> WordPieces:
        return WordPieces(documents.texts, self.tokenizer, self.max_length)

    def write(self, folder: Path) -> None:
        save_encoder(self.network.encoder, self.tokenizer, folder / "encoder")
        write_json(folder / "network.json", {"max_length": self.max_length})
        save_weights(self.network.output, folder / "weights.safetensors")

    def read(self, folder: Path) -> None:
        self.max_length = read_json(folder / "network.json")["max_length"]
        encoder, self.tokenizer = open_saved(folder / "encoder")
        self.network = EncoderNetwork(encoder, len(self.labels), self.settings.dropout)
        load_weights(self.network.output, folder / "weights.safetensors")
