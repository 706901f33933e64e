"""Chooses the text that a sentence encoder expects before everything that it reads."""

import re
from collections.abc import Mapping
from pathlib import PurePath

E5_PROMPT = "query: "
"""E5's authors ask for it when the vectors are features for a classifier. Its files don't say so."""
_E5_NAME = re.compile(r"(?<![a-z0-9])(ko|m)?e5(?![a-z0-9])(?!.*(instruct|mistral))", re.IGNORECASE)
_SEARCH_INSTRUCTION = re.compile(r"search|retriev", re.IGNORECASE)


def default_prompt(name: str, prompts: Mapping[str, str], default_name: str | None) -> str:
    """Choose the prompt for classifying with an encoder.

    Args:
        name: The encoder's name on the hub, or its folder.
        prompts: The prompts that its files list, by name.
        default_name: The name of the one that its files make the default, if any.

    Returns:
        The first that there is of: its default prompt; its prompt for classification; its prompt for queries,
        unless that is an instruction to search, as Qwen3-Embedding's is; E5's; and the empty string.
    """
    for key in (default_name, "classification", "Classification"):
        if key and prompts.get(key):
            return prompts[key]
    query = prompts.get("query")
    if query and not _SEARCH_INSTRUCTION.search(query):
        return query
    return E5_PROMPT if _E5_NAME.search(PurePath(name).name) else ""
