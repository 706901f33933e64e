"""Exporting an encoder from torch to ONNX. Nothing is quantized."""

import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from pipeline.base.errors import MunseoError
from pipeline.base.files import write_json
from pipeline.classify.transformer import LETTERS_PER_PIECE
from pipeline.runtime.onnx_encoder import READING, TOKENIZER
from pipeline.runtime.predictor import EXPORTED_NETWORK

_OPSET = 18
_EXAMPLES = ["a", "an example that is longer than the other"]  # so that the trace has padding


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, call: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.network = network
        self._call = call

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self._call(ids, mask)


def export(kind: str, scorer: Any, folder: Path) -> None:
    """Put the scorer's graph in place of the torch files in `folder`, a copy of its own."""
    try:
        {"sentence": _sentence, "transformer": _transformer}[kind](scorer, folder)
    except (RuntimeError, LookupError, AttributeError, TypeError, ValueError) as error:
        raise MunseoError(
            f"The encoder could not be exported to ONNX ({type(error).__name__}: {str(error)[:200]}).",
            "Package it with --no-onnx, to run it on torch.",
        ) from error
    shutil.rmtree(folder / "encoder")


def _sentence(scorer: Any, folder: Path) -> None:
    """The graph holds the encoder's own pooling, and any layers after it."""
    model, prompt = scorer.encoder.model, scorer.encoder.prompt
    if isinstance(getattr(model[0], "embedding", None), nn.EmbeddingBag):
        _static(model, prompt, folder)
        return
    example = dict(model.preprocess(_EXAMPLES, prompt=prompt or None))

    def call(ids: Tensor, mask: Tensor) -> Tensor:
        features = {**example, "input_ids": ids, "attention_mask": mask}
        if "token_type_ids" in example:
            features["token_type_ids"] = torch.zeros_like(ids)
        return model(features)["sentence_embedding"]

    _write_graph(_Traced(model, call), example, folder / "encoder.onnx")
    _write_tokenizer(model.tokenizer, model.max_seq_length, folder, prompt=prompt)


def _static(model: Any, prompt: str, folder: Path) -> None:
    """Export a Model2Vec encoder, which takes the mean of its word pieces' vectors."""
    bag, *later_modules = model
    # A last row of zeros is the padding, which also stands for a text with no pieces.
    weight = bag.embedding.weight.detach()
    padding = len(weight)
    table = nn.Embedding.from_pretrained(nn.functional.pad(weight, (0, 0, 0, 1)))

    def call(ids: Tensor, mask: Tensor) -> Tensor:
        features = {"sentence_embedding": table(ids).sum(1) / mask.sum(1, keepdim=True)}
        for module in later_modules:
            features = module(features)
        return features["sentence_embedding"]

    ids = torch.zeros(2, 3, dtype=torch.long)
    example = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    _write_graph(_Traced(nn.ModuleList([table, *later_modules]), call), example, folder / "encoder.onnx")
    tokenizer = Tokenizer.from_str(bag.tokenizer.to_str())
    tokenizer.post_processor = None  # it reads no special tokens
    _write_reading(tokenizer, padding, folder, prompt=prompt)


def _transformer(scorer: Any, folder: Path) -> None:
    example = scorer.tokenizer(_EXAMPLES, padding=True, return_tensors="pt")
    traced = _Traced(scorer.network, lambda ids, mask: scorer.network((ids, mask)))
    _write_graph(traced, example, folder / EXPORTED_NETWORK)
    letters = scorer.max_length * LETTERS_PER_PIECE
    _write_tokenizer(scorer.tokenizer, scorer.max_length, folder, letters=letters, split_special_tokens=True)
    (folder / "weights.safetensors").unlink()


def _write_tokenizer(tokenizer: Any, max_length: int, folder: Path, **reading: Any) -> None:
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.enable_truncation(max_length, direction=tokenizer.truncation_side)
    _write_reading(backend, tokenizer.pad_token_id or 0, folder, **reading)


def _write_reading(tokenizer: Tokenizer, padding: int, folder: Path, **reading: Any) -> None:
    """Write the tokenizer, and how `OnnxEncoder` is to give it text."""
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    usual = {"prompt": "", "letters": None, "split_special_tokens": False}
    write_json(folder / READING, {**usual, **reading, "padding": padding})


def _write_graph(traced: _Traced, example: Any, path: Path) -> None:
    axes = {0: "texts", 1: "pieces"}
    with TemporaryDirectory(dir=path.parent) as scratch, torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer doubts every branch; the check of the answers decides
        draft = str(Path(scratch, path.name))
        torch.onnx.export(
            traced.eval(),
            (example["input_ids"], example["attention_mask"]),
            draft,
            input_names=["ids", "mask"],
            output_names=["output"],
            dynamic_axes={"ids": axes, "mask": axes, "output": {0: "texts"}},
            opset_version=_OPSET,
            dynamo=False,
        )
        model = onnx.load(draft)
    _halve_exact_weights(model.graph)
    weights = path.with_suffix(".weights")  # in a file of their own, since a graph's file holds at most 2 GB
    onnx.save(model, str(path), save_as_external_data=True, location=weights.name)
    if weights.exists():
        shutil.copymode(path, weights)


def _halve_exact_weights(graph: Any) -> None:
    """Store in 16 bits the weights that lose nothing by it. They are widened again when the graph loads."""
    for weight in graph.initializer:
        values = onnx.numpy_helper.to_array(weight)
        with np.errstate(over="ignore"):
            halved = values.astype(np.float16)
        if values.dtype == np.float32 and values.ndim > 1 and np.array_equal(values, halved):
            name = weight.name
            weight.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.half"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            )
