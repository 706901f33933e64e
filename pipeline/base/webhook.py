"""Posts an alert to the webhook, in the format that its chat service takes."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pipeline.base.errors import MunseoError, suggest

WEBHOOK = "MUNSEO_WEBHOOK"
WEBHOOK_FORMAT = "MUNSEO_WEBHOOK_FORMAT"

Payload = dict[str, Any]

# Each pattern is matched against an address's host and path. Slack's workflow triggers take any JSON.
_ADDRESSES = {
    "slack": r"hooks\.slack(-gov)?\.com/(?!triggers/|workflows/)",
    "discord": r"([\w-]+\.)?discord(app)?\.com/(?!.*/slack$)",
    "teams": r"[\w.-]+\.(office\.com|logic\.azure\.com|api\.powerplatform\.com)/",
    "google-chat": r"chat\.googleapis\.com/",
}
# The services' limits on a message's text. Teams and Google Chat limit bytes, of which a character may take six.
_MAX_CHARACTERS = {"slack": 3000, "discord": 2000, "teams": 4000, "google-chat": 4000}
_ZERO_WIDTH_SPACE = "\u200b"
_MARKUP = re.compile(r"(?<!\w)@(?=\w)|<(?=[\w!@#])|\](?=\()|:(?=//)|\bwww(?=\.)")
"""The start of a mention or a link: `@channel`, `<users/all>`, `[a](b)`, `https://` or `www.`."""


def post(root: Path, text: str, warn: Callable[[str], None], **fields: object) -> None:
    """Post an alert to the address in MUNSEO_WEBHOOK. Does nothing if there is none.

    Args:
        root: The workspace, which the message names.
        text: What happened. It may hold users' text, which never becomes a mention or a link.
        warn: Is told if the post fails. The address is a secret, and is left out of that.
        fields: Further keys of the `json` format. Chat services get the text alone.
    """
    address = os.environ.get(WEBHOOK)
    if not address:
        return
    import httpx

    try:
        payload = make_payload(webhook_format(address), root, text, fields)
        response = httpx.post(address, json=payload, timeout=30)
    except MunseoError as error:
        warn(f"The webhook could not be told. {error}")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        warn(f"The webhook could not be told ({type(error).__name__}).")
    else:
        if not response.is_success:
            status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
            warn(f"The webhook could not be told (HTTP {status}). Check its address, and {WEBHOOK_FORMAT}.")


def chosen_format() -> str | None:
    """Return the format that MUNSEO_WEBHOOK_FORMAT names, if any. An unknown one raises MunseoError."""
    name = os.environ.get(WEBHOOK_FORMAT) or None
    known = ["json", *_CHAT_PAYLOADS]
    if name and name not in known:
        raise MunseoError(f"{WEBHOOK_FORMAT} is '{name}', which is no format.", suggest(name, known))
    return name


def webhook_format(address: str) -> str:
    """Return the chosen format, or else the one of the service that the address belongs to."""
    if name := chosen_format():
        return name
    url = urlsplit(address)
    for name, pattern in _ADDRESSES.items():
        if re.match(pattern, f"{url.hostname}{url.path}"):
            return name
    return "json"


def make_payload(format_name: str, root: Path, text: str, fields: Payload) -> Payload:
    """Return the JSON body of an alert. The arguments are those of `post`."""
    text = f"Munseo in {root}: {text}"
    if format_name == "json":  # Slack and Mattermost show `text`
        return {"text": _escaped(text), "workspace": str(root), **fields}
    return _CHAT_PAYLOADS[format_name](text, _MAX_CHARACTERS[format_name])


def _slack(text: str, limit: int) -> Payload:
    shown = _shortened(_escaped(text), limit)
    block = {"type": "section", "text": {"type": "plain_text", "text": shown, "emoji": False}}
    return {"text": shown, "mrkdwn": False, "blocks": [block]}


def _discord(text: str, limit: int) -> Payload:
    return {"content": _code_block(text, limit), "allowed_mentions": {"parse": []}}


def _google_chat(text: str, limit: int) -> Payload:
    return {"text": _code_block(text, limit)}


def _teams(text: str, limit: int) -> Payload:
    """An Adaptive Card. Its TextRun, unlike a TextBlock, is not read as Markdown."""
    run = {"type": "TextRun", "text": _shortened(_without_markup(text), limit)}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [{"type": "RichTextBlock", "inlines": [run]}]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


_CHAT_PAYLOADS = {"slack": _slack, "discord": _discord, "teams": _teams, "google-chat": _google_chat}


def _without_markup(text: str) -> str:
    """Break up mentions and links with an invisible character."""
    return _MARKUP.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def _escaped(text: str) -> str:
    """Escape text by Slack's rule."""
    return _without_markup(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def _code_block(text: str, limit: int) -> str:
    """Fence the text, so that none of it is read as Markdown."""
    fence = "```"
    inside = _without_markup(text).replace("`", "'")
    return f"{fence}\n{_shortened(inside, limit - 2 * len(fence) - 2)}\n{fence}"


def _shortened(text: str, limit: int) -> str:
    """Cut out the middle, since an alert ends with what to do. Services count an emoji as two characters."""
    units = text.encode("utf-16-le", "replace")  # two bytes each
    if len(units) <= 2 * limit:
        return text
    gap = " … "
    tail = limit // 4
    head = limit - tail - len(gap)
    start = units[: 2 * head].decode("utf-16-le", "ignore")
    end = units[-2 * tail :].decode("utf-16-le", "ignore")
    return start + gap + end
