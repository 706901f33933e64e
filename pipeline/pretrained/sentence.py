"""A sentence-transformers model, with its own pooling and prompt. No code that comes with it is ever run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.base.console import log
from pipeline.base.device import choose_device
from pipeline.base.files import digest, read_json
from pipeline.pretrained.cache import through_cache
from pipeline.pretrained.checks import require_vocabulary, require_weights
from pipeline.pretrained.hub import OPENING_ERRORS, Pretrained, import_transformers, opening_error
from pipeline.pretrained.prompts import default_prompt

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 32, 256
_USUAL_LENGTH = 512


class _OneDnnLinear(nn.Linear):
    """Encodes through oneDNN. On AMD processors that is nearly twice as fast as torch's default, MKL."""

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_inference_mode_enabled() and inputs.is_cpu and inputs.dtype == torch.float32:
            return nn.functional.linear(inputs.to_mkldnn(), self.weight, self.bias).to_dense()
        return super().forward(inputs)


@dataclass
class SentenceEncoder:
    model: Any
    """A `SentenceTransformer`."""
    identity: str | None
    """Names its vectors in the cache. None once it is fine-tuned, as they then serve no other run."""
    prompt: str = ""
    """What is put before every text."""
    batch_size: int | None = None
    """How many texts are encoded at once. None leaves it to the device."""

    @property
    def max_length(self) -> int:
        """The word pieces that are read at once."""
        return int(min(self.model.max_seq_length or _USUAL_LENGTH, _USUAL_LENGTH))

    def encode(self, texts: list[str]) -> np.ndarray:
        """[texts, width] float32."""
        return through_cache(self.identity, texts, self._encode) if self.identity else self._encode(texts)

    def _encode(self, texts: list[str]) -> np.ndarray:
        usual = _CPU_BATCH_SIZE if self.model.device.type == "cpu" else _GPU_BATCH_SIZE
        size = self.batch_size or usual
        return self.model.encode(texts, prompt=self.prompt, batch_size=size, show_progress_bar=False)

    def use_device(self, name: str) -> None:
        self.model.to(choose_device(name))

    def round_weights(self) -> None:
        """To the 16 bits that they are saved in, so that a saved model gives the vectors that it was fitted on."""
        for weight in self.model.parameters():
            weight.data = weight.data.half().float()

    def save(self, folder: Path) -> None:
        """Write the subfolder `encoder`."""
        weights = [(weight, weight.data) for weight in self.model.parameters()]
        for weight, whole in weights:
            weight.data = whole.half()
        try:
            self.model.save(str(folder / "encoder"), create_model_card=False)
        finally:
            for weight, whole in weights:
                weight.data = whole
        for path in (folder / "encoder").rglob("*.safetensors"):
            path.chmod(folder.stat().st_mode & 0o666)  # safetensors makes its files private


def open_encoder(
    found: Pretrained, texts: Sequence[str], prompt: str | None = None, batch_size: int | None = None
) -> SentenceEncoder:
    """Open a pretrained encoder on the CPU.

    Args:
        found: Where it is. It is refused if some of its weights don't load.
        texts: What it will read. It is refused if its vocabulary doesn't suit them.
        prompt: What to put before every text. By default the one that suits the encoder.
        batch_size: How many texts to encode at once.
    """
    log.info("Opening the encoder %s. One from the hub is downloaded the first time.", found.name)
    try:
        model = _open(found.source, revision=found.commit)
        if transformer := getattr(model[0], "auto_model", None):
            # sentence-transformers doesn't tell what was missing.
            place = {"revision": found.commit, "subfolder": found.transformer_folder()}
            _, loading = type(transformer).from_pretrained(
                found.source, output_loading_info=True, dtype="auto", **place
            )
            require_weights(found.name, loading["missing_keys"])
    except OPENING_ERRORS as error:
        raise opening_error(found.name, error) from None
    require_vocabulary(found.name, model.tokenizer, texts)
    if prompt is None:
        prompt = default_prompt(found.name, model.prompts, model.default_prompt_name)
    if prompt:
        log.info("Every text is given to the encoder after the prompt %r.", prompt)
    identity = found.identity()
    if prompt or any(model.prompts.values()):  # each prompt gives other vectors
        identity = digest([identity, prompt])
    encoder = SentenceEncoder(model, identity, prompt, batch_size)
    encoder.round_weights()
    return encoder


def open_saved_encoder(folder: Path) -> SentenceEncoder:
    """Open the encoder in a `sentence` model's folder."""
    model = _open(str(folder / "encoder"), local_files_only=True)
    stored = read_json(folder / "sentence.json")
    return SentenceEncoder(model, stored["identity"], stored["prompt"], stored.get("batch_size"))


def _open(source: str, **options: Any) -> Any:
    import_transformers()
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        source, device="cpu", trust_remote_code=False, model_kwargs={"dtype": torch.float32}, **options
    )
    if torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = _OneDnnLinear
    return model.float().eval()  # a static encoder ignores `dtype`, and in 16 bits gives NaN for no text
