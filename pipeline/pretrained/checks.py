"""Refusing an encoder that would train without complaint and learn nothing."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.pretrained.hub import REMEDY

_TEXTS_CHECKED, _LETTERS_CHECKED = 500, 1000
_MAX_UNKNOWN_SHARE = 0.15


class UnknownWords(MunseoError):
    """An encoder's vocabulary doesn't suit the text."""


def require_weights(name: str, missing: Iterable[str]) -> None:
    """`missing` are the weights that loading left random. BERT's pooler is not used, and may be among them."""
    if lacking := sorted(key for key in missing if "pooler" not in key):
        raise MunseoError(
            f"The encoder '{name}' lacks {len(lacking)} of its weights, such as {lacking[0]}, which would be random.",
            f"Its config.json may be another model's. {REMEDY}",
        )


def require_vocabulary(name: str, tokenizer: Any, texts: Sequence[str]) -> None:
    """Refuse a tokenizer that gives UNK for many of the texts' words."""
    unknown = getattr(tokenizer, "unk_token_id", None)
    if unknown is None:
        return
    stride = math.ceil(len(texts) / _TEXTS_CHECKED)
    sample = [text[:_LETTERS_CHECKED] for text in texts[::stride]]
    count = sum(ids.count(unknown) for ids in tokenizer(sample, add_special_tokens=False)["input_ids"])
    share = count / max(sum(len(text.split()) for text in sample), 1)
    if share > _MAX_UNKNOWN_SHARE:
        raise UnknownWords(
            f"The encoder '{name}' turns {min(share, 1):.0%} of the text's words into {tokenizer.unk_token}.",
            "Set `encoder` to one for this language.",
        )
