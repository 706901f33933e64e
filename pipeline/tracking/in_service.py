"""An MLflow run that says how a data set's served versions are doing."""

import json
from typing import Any

from pipeline.tracking.runs import metric_key, tracked
from pipeline.workspace.layout import Workspace


def log_in_service(workspace: Workspace, dataset: str, summary: dict[str, Any]) -> None:
    """Log the latest version's figures under plain names, and every version's under its own."""
    with tracked(workspace, f"{dataset}-in-service", dataset) as run:
        latest = summary["versions"][-1]
        run.tags({"kind": "service", "served": f"{latest['model']}@{latest['version']}"})
        if summary["alerts"]:
            run.tags({"alerts": "\n".join(summary["alerts"].values())})
        metrics = _figures(latest) | {"new_topics": len(summary["new_topics"])}
        for each in summary["versions"]:
            prefix = f"{metric_key(each['model'])}/v{metric_key(each['version'])}"
            metrics |= {f"{prefix}/{name}": value for name, value in _figures(each).items()}
        run.metrics(metrics)
        run.text("in_service.json", json.dumps(summary, ensure_ascii=False, indent=1))


def _figures(version: dict[str, Any]) -> dict[str, float]:
    audit = version["audit"]
    low, high = audit["interval"] or (None, None)
    figures = {
        "requests": version["requests"],
        "automated": version["automated"],
        "audits": audit["answers"],
        "audited_precision": audit["precision"],
        "audited_precision_low": low,
        "audited_precision_high": high,
        "promised_precision": audit["target"],
    }
    return {name: value for name, value in figures.items() if value is not None}
