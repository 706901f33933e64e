"""What a flow run did, told to Prefect and to a webhook."""

import html
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

import httpx

from pipeline.report.results import gather, summarize
from pipeline.report.terminal import result_rows
from pipeline.workspace.layout import Workspace

WEBHOOK = "MUNSEO_WEBHOOK"


def _plain(text: str) -> str:
    """Users' text, safe in a Markdown table."""
    return re.sub(r"([\\`*_\[\]|!])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


@dataclass
class Outcome:
    workspace: Workspace
    ran: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def sentence(self) -> str:
        failures = "".join(f"{stage} failed: {reason} " for stage, reason in self.failed.items())
        blocked = f", {len(self.blocked)} could not run" if self.blocked else ""
        return f"{failures}{len(self.ran)} stages ran, {len(self.unchanged)} were up to date{blocked}."

    def markdown(self) -> str:
        def done(kind: str) -> list[str]:
            return [
                stage.partition("@")[2] for stage in self.ran + self.unchanged if stage.startswith(f"{kind}@")
            ]

        entries = {
            "datasets": done("prepare"),
            "embeddings": done("embed"),
            "graphs": [],
            "models": done("promote") + done("promote-ensemble"),
        }
        lines = ["| Entry | Test scores | Registry | MLflow |", "|---|---|---|---|"]
        for entry in summarize(gather(self.workspace.root / "reports", entries)):
            name, scores, standing = result_rows([entry])[0]
            promotion = entry.get("promotion", {})
            why = " ".join([standing, promotion.get("reason", ""), *promotion.get("drift", [])])
            lines.append(f"| {_plain(name)} | {scores} | {_plain(why)} | [run]({entry['link']}) |")
        return "\n".join([_plain(self.sentence()), "", *lines, "", f"Ran: {_plain(', '.join(self.ran))}"])


def notify(outcome: Outcome, warn: Callable[[str], None]) -> None:
    """Post a failure to the webhook, if there is one. `text` is the key that Slack and Mattermost show."""
    if not (outcome.failed and (webhook := os.environ.get(WEBHOOK))):
        return
    root = outcome.workspace.root
    body = {
        "text": f"Munseo in {root}: {outcome.sentence()}",
        "workspace": str(root),
        "failed": outcome.failed,
    }
    try:
        httpx.post(webhook, json=body, timeout=30).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        warn(f"The webhook could not be told ({type(error).__name__}).")  # its address is a secret
