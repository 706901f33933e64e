"""Opening Hugging Face encoders, and readying them for the trainer. No code of theirs is ever run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.nn.dropout import Dropout
from pipeline.pretrained.checks import require_vocabulary, require_weights
from pipeline.pretrained.hub import OPENING_ERRORS, Pretrained, import_transformers, opening_error

_USUAL_LENGTH = 256


def load_encoder(found: Pretrained, texts: Sequence[str], with_decoder: bool = False) -> tuple[Any, Any]:
    """Open an encoder and its tokenizer, if its weights load and its vocabulary suits `texts`."""
    log.info("Opening the encoder %s. One from the hub is downloaded the first time.", found.name)
    try:
        place: dict[str, Any] = {"revision": found.commit, "subfolder": found.transformer_folder()}
        encoder, tokenizer, missing = _open(found.source, with_decoder, **place)
    except OPENING_ERRORS as error:
        raise opening_error(found.name, error) from None
    require_weights(found.name, missing)
    require_vocabulary(found.name, tokenizer, texts)
    return encoder, tokenizer


def save_encoder(encoder: Any, tokenizer: Any, folder: Path) -> None:
    """Write a new folder that `open_saved`, and transformers itself, can open."""
    encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for path in folder.glob("*.safetensors"):
        path.chmod(folder.stat().st_mode & 0o666)  # safetensors makes its files private


def open_saved(folder: Path, with_decoder: bool = False) -> tuple[Any, Any]:
    """Open the encoder and the tokenizer that `save_encoder` wrote."""
    try:
        # Windows can't replace a file that is mapped, and elsewhere a write to it would change the weights.
        return _open(str(folder), with_decoder, disable_mmap=True, local_files_only=True)[:2]
    except (OSError, ValueError) as error:
        raise FileNotFoundError(str(error).strip().splitlines()[0]) from None


def _open(
    source: str, with_decoder: bool, disable_mmap: bool = False, **options: Any
) -> tuple[Any, Any, list[str]]:
    """Return the encoder, its tokenizer, and the weights that its files lacked."""
    transformers = import_transformers()
    options["trust_remote_code"] = False
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    except TypeError:
        # The architecture's own class rebuilds tokenizer.json, and fails on another algorithm, such as
        # pko-t5's byte-level BPE. The generic class takes the file as it is.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(source, **options)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer files.")
    has_decoder = transformers.AutoConfig.from_pretrained(source, **options).is_encoder_decoder
    if has_decoder and not with_decoder:
        raise ValueError("it is an encoder with a decoder, not one like BERT.")
    if with_decoder and not has_decoder:
        raise ValueError("it is no encoder with a decoder, as BART and T5 are.")
    opener = transformers.AutoModelForSeq2SeqLM if with_decoder else transformers.AutoModel
    encoder, loading = opener.from_pretrained(
        source, dtype=torch.float32, output_loading_info=True, disable_mmap=disable_mmap, **options
    )
    return encoder, tokenizer, loading["missing_keys"]


def longest_input(encoder: Any, tokenizer: Any, wanted: int | None) -> int:
    # RoBERTa numbers positions from just after its padding id.
    positions = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    skipped = 0 if getattr(positions, "padding_idx", None) is None else positions.padding_idx + 1  # type: ignore[union-attr]
    most = min(
        tokenizer.model_max_length, getattr(encoder.config, "max_position_embeddings", 2**31) - skipped
    )
    if wanted and wanted > most:
        raise MunseoError(f"`max_length` is {wanted}, but the encoder reads at most {most}.", "Lower it.")
    return wanted or min(most, _USUAL_LENGTH)


def freeze(encoder: Any, count: int) -> None:
    """Stop training the lowest `count` layers, and all that comes before them."""
    if not count:
        return
    depth = encoder.config.num_hidden_layers
    stacks = (m for m in encoder.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
    layers = next(stacks, None)
    if layers is None or count > depth:
        raise MunseoError(
            f"`frozen_layers` is {count}, but the encoder has {depth if layers else 'no'} separate layers.",
            "Lower it.",
        )
    encoder.requires_grad_(False)
    layers[count:].requires_grad_(True)


def speed_up(encoder: Any) -> None:
    """Update only the word pieces that a batch uses, and draw dropout masks cheaply."""
    # A decoder's output layer may share the table, and gives every row a gradient.
    if (
        type(words := encoder.get_input_embeddings()) is nn.Embedding
        and not encoder.config.is_encoder_decoder
    ):
        words.sparse = True
    for parent in list(encoder.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p))
