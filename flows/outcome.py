"""What a flow run did, told to Prefect and to a webhook."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from pipeline.base import webhook
from pipeline.base.files import read_json
from pipeline.promotion.alerts import Alerts
from pipeline.report.results import every_version, gather, summarize
from pipeline.report.terminal import result_rows
from pipeline.workspace.layout import Workspace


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
    alerts: Alerts = field(default_factory=Alerts)

    def add(self, stage: str, ran: bool) -> None:
        """Note a stage that has ended well."""
        (self.ran if ran else self.unchanged).append(stage)
        kind, _, name = stage.partition("@")
        if kind in ("promote", "promote-ensemble"):
            self.alerts.add(name, read_json(self.workspace.report("models", name) / "promotion.json"), ran)

    def sentence(self) -> str:
        failures = [f"{stage} failed: {reason}" for stage, reason in self.failed.items()]
        blocked = f", {len(self.blocked)} could not run" if self.blocked else ""
        counts = f"{len(self.ran)} stages ran, {len(self.unchanged)} were up to date{blocked}."
        return " ".join(filter(None, [*failures, self.alerts.text(), counts]))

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
        lines = ["| Entry | Held out | Test scores | Registry | MLflow |", "|---|---|---|---|---|"]
        for entry in summarize(gather(self.workspace.root / "reports", entries)):
            promotion = entry.get("promotion", {})
            decision = [
                promotion.get("reason", ""),
                *promotion.get("changes", []),
                *promotion.get("drift", []),
            ]
            versions = every_version([entry])
            for version, row in zip(versions, result_rows(entry), strict=False):  # a baseline has no run
                why = " ".join(
                    [row.standing and f"{row.standing}.", *(decision if version is versions[-1] else [])]
                )
                cells = [
                    _plain(row.name),
                    row.held_out,
                    row.test_scores,
                    _plain(why),
                    f"[run]({version['link']})",
                ]
                lines.append(f"| {' | '.join(cells)} |")
        return "\n".join([_plain(self.sentence()), "", *lines, "", f"Ran: {_plain(', '.join(self.ran))}"])


def notify(outcome: Outcome, warn: Callable[[str], None]) -> None:
    """Post a failure or a held champion to the webhook, if there is one."""
    if outcome.failed or outcome.alerts.text():
        fields = {"failed": outcome.failed, **outcome.alerts.fields()}
        webhook.post(outcome.workspace.root, outcome.sentence(), warn, **fields)
