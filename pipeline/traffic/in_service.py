"""How the served versions are doing: in_service.json, which the report, MLflow and the webhook tell of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.files import read_versioned, write_json
from pipeline.base.messages import message, restore_messages, with_messages
from pipeline.metrics.drift import confidence_drift, topic_drift
from pipeline.metrics.promise import PrecisionCheck
from pipeline.metrics.topics import Topics
from pipeline.traffic.audits import Audit
from pipeline.traffic.join import Traffic
from pipeline.traffic.log import Request

FORMAT = 1
_MAX_RECENT_AUDITS = 150
_MAX_AUDIT_AGE = timedelta(days=30)
RECENT_TEXTS = 1000
_FILE_NAME = "in_service.json"

Summary = dict[str, Any]


def recent_audits(traffic: Traffic, audits: Sequence[Audit]) -> list[Audit]:
    """The latest audits, of whichever versions. One that is replaced each night gets too few of its own."""
    latest = list(audits[-_MAX_RECENT_AUDITS:])
    if not traffic.requests:
        return latest
    return [audit for audit in latest if traffic.requests[-1].at - audit.request.at <= _MAX_AUDIT_AGE]


def summarize(traffic: Traffic, audits: Sequence[Audit], labelled_texts: Sequence[str]) -> Summary:
    """Describe each version in the log, the latest audits, and drift from the data set's `labelled_texts`.

    `alerts` has what people must be told, each under a name that stays the same while it lasts.
    """
    versions = list(_versions(traffic.requests, audits))
    recent = recent_audits(traffic, audits)
    targets = [audit.request.precision for audit in recent if audit.request.precision]
    recent_check = _check(recent, min(targets, default=None))

    alerts = {}
    # A version that has long been replaced keeps its verdict, but is no longer news.
    current = {_origin(request)[:2] for request in traffic.requests[-RECENT_TEXTS:]}
    current |= {_origin(audit.request)[:2] for audit in recent}
    for each in versions:
        if each["audit"]["verdict"] == "broken" and (each["model"], each["version"]) in current:
            whose = message(
                "whose_version", "{model} version {version}", model=each["model"], version=each["version"]
            )
            alerts[f"promise of {each['model']}@{each['version']}"] = _broken(whose, each["audit"])
    if recent_check["verdict"] == "broken" and len({_origin(audit.request) for audit in recent}) > 1:
        alerts["promise"] = _broken(message("whose_latest", "the latest versions together"), recent_check)
    for kind, warning in _drift(traffic, labelled_texts).items():
        if warning:
            alerts[f"drift in {kind}"] = warning
    return {"versions": versions, "recent_audit": recent_check, "alerts": alerts}


def save(summary: Summary, folder: Path) -> None:
    write_json(folder / _FILE_NAME, with_messages({"format": FORMAT, **summary}))


def load(folder: Path) -> Summary | None:
    """Read it from a prepared data set's folder. None if that has no `traffic`."""
    path = folder / _FILE_NAME
    return restore_messages(read_versioned(path, FORMAT)) if path.exists() else None


def _origin(request: Request) -> tuple[str, str, float | None]:
    return request.model, request.version, request.precision


def _versions(requests: Sequence[Request], audits: Sequence[Audit]) -> Iterator[dict[str, Any]]:
    """One entry for each version and target, the most recently used last. Audits outlive their part of the log."""
    requests_of, audits_of = defaultdict(list), defaultdict(list)
    for request in requests:
        requests_of[_origin(request)].append(request)
    for audit in audits:
        audits_of[_origin(audit.request)].append(audit)
    times = {
        origin: [request.at for request in requests_of[origin]]
        + [each.request.at for each in audits_of[origin]]
        for origin in [*requests_of, *audits_of]
    }
    for origin in sorted(times, key=lambda origin: max(times[origin])):
        model, version, target = origin
        answered = [request for request in requests_of[origin] if request.label is not None]
        yield {
            "model": model,
            "version": version,
            "first": min(times[origin]).isoformat(timespec="seconds"),
            "last": max(times[origin]).isoformat(timespec="seconds"),
            "requests": len(requests_of[origin]),
            "automated": float(np.mean([each.automated for each in answered])) if answered else None,
            "audit": _check(audits_of[origin], target),
        }


def _check(audits: Sequence[Audit], target: float | None) -> dict[str, Any]:
    """Each audit is a request that was drawn by itself, so two with one text are still independent."""
    return asdict(PrecisionCheck.of(np.array([audit.is_right for audit in audits], bool), target))


def _broken(whose: str, check: dict[str, Any]) -> str:
    return message(
        "promise_broken",
        "The promise of {target:.1%} is broken by {whose}: {precision:.1%} of {answers:,} audited answers "
        "were right (95% interval {low:.1%} to {high:.1%}). Answer the queues of `munseo review`, and train again.",
        whose=whose,
        target=check["target"],
        precision=check["precision"],
        answers=check["answers"],
        low=check["interval"][0],
        high=check["interval"][1],
    )


def _drift(traffic: Traffic, labelled_texts: Sequence[str]) -> dict[str, str | None]:
    """Check the latest distinct texts."""
    keys = traffic.latest_keys()[:RECENT_TEXTS]
    latest = {traffic.key_of[request.text]: request for request in traffic.requests}
    texts = [traffic.text_of[key] for key in keys]
    is_low = np.array([latest[key].low_confidence for key in keys], bool)
    return {
        "topic": topic_drift(Topics.of(labelled_texts), texts),
        "confidence": confidence_drift(texts, is_low, len(labelled_texts)),
    }
