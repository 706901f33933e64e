"""The webhook that is told when somebody must look."""

import os
from collections.abc import Callable
from pathlib import Path

WEBHOOK = "MUNSEO_WEBHOOK"


def post(root: Path, text: str, warn: Callable[[str], None], **fields: object) -> None:
    """Does nothing if no webhook is set. `text` is the key that Slack and Mattermost show."""
    if not (webhook := os.environ.get(WEBHOOK)):
        return
    import httpx

    # In those, <...> would make a class's name a link or a mention.
    shown = f"Munseo in {root}: {text}".replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    try:
        httpx.post(
            webhook, json={"text": shown, "workspace": str(root), **fields}, timeout=30
        ).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        warn(f"The webhook could not be told ({type(error).__name__}).")  # its address is a secret
