"""Alerts in each chat service's format. Only a server on loopback is posted to."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base import webhook
from tests.webhook import listening

ROOT = Path("작업")
REMEDY = "If this is intended, run munseo promote news@2."
CLASSES = "'@channel', '@everyone', '<!here>', '<users/all>', '[환불](http://127.0.0.1/a)', '```'"


def posted(monkeypatch, format_name, status=204):
    """The posts and the warnings that an alert about `CLASSES` gives."""
    warnings = []
    with listening(status) as (address, posts):
        monkeypatch.setenv("MUNSEO_WEBHOOK", address)
        monkeypatch.setenv("MUNSEO_WEBHOOK_FORMAT", format_name)
        webhook.post(ROOT, f"Classes added: {CLASSES}. {REMEDY}", warnings.append, held={"news": [CLASSES]})
    return posts, warnings


@pytest.mark.parametrize(
    ("format_name", "keys"),
    [
        ("", {"text", "workspace", "held"}),
        ("slack", {"text", "mrkdwn", "blocks"}),
        ("discord", {"content", "allowed_mentions"}),
        ("teams", {"type", "attachments"}),
        ("google-chat", {"text"}),
    ],
)
def test_each_service_gets_its_keys_and_class_names_stay_text(monkeypatch, format_name, keys):
    (payload,), warnings = posted(monkeypatch, format_name)
    assert (set(payload), warnings) == (keys, [])
    assert payload.pop("held", {"news": [CLASSES]}) == {"news": [CLASSES]}  # a program gets them as they are
    shown = json.dumps(payload, ensure_ascii=False)
    assert REMEDY in shown
    assert "'@channel'" in shown.replace("\u200b", "")
    for markup in ("@channel", "@everyone", "<!here", "<users", "](", "://"):
        assert markup not in shown


def test_teams_gets_an_adaptive_card():
    (attachment,) = webhook.make_payload("teams", ROOT, "Held.", {})["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    assert attachment["content"]["body"][0]["inlines"][0]["text"] == "Munseo in 작업: Held."


@given(st.text("가a😀`@<&", max_size=9), st.integers(0, 1500))
def test_a_long_alert_fits_and_keeps_its_remedy(word, repeats):
    text = f"{word * repeats} {REMEDY}"
    content = webhook.make_payload("discord", ROOT, text, {})["content"]
    assert len(content.encode("utf-16-le")) <= 2 * 2000
    assert content.count("`") == 6
    assert REMEDY in content
    assert len(webhook.make_payload("slack", ROOT, text, {})["blocks"][0]["text"]["text"]) <= 3000


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://hooks.slack.com/services/T/B/x", "slack"),
        ("https://hooks.slack.com/triggers/T/1/x", "json"),
        ("https://discord.com/api/webhooks/1/x", "discord"),
        ("https://team.webhook.office.com/webhookb2/x", "teams"),
        ("https://a.b.environment.api.powerplatform.com:443/powerautomate/x", "teams"),
        ("https://chat.googleapis.com/v1/spaces/x/messages?key=k", "google-chat"),
        ("https://chat.example.com/discord.com/hooks", "json"),
    ],
)
def test_the_format_follows_the_address_unless_one_is_chosen(monkeypatch, address, expected):
    assert webhook.webhook_format(address) == expected
    monkeypatch.setenv("MUNSEO_WEBHOOK_FORMAT", "json")
    assert webhook.webhook_format(address) == "json"


def test_a_failure_names_the_status_but_not_the_address(monkeypatch):
    _, (warning,) = posted(monkeypatch, "discord", status=400)
    assert "HTTP 400 Bad Request" in warning
    assert "127.0.0.1" not in warning
    posts, (warning,) = posted(monkeypatch, "discrod")
    assert (posts, "Did you mean 'discord'?" in warning) == ([], True)
