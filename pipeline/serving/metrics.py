"""What the server counts, in Prometheus's format."""

import os
from collections import Counter as Tally
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from pipeline.runtime.prediction import Prediction

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""Names the folder through which several workers add up their figures."""
_Mode = Literal["livesum", "livemax"]
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def counter(name: str, explanation: str, *labels: str) -> Counter:
            return Counter(f"munseo_{name}", explanation, labels, registry=registry)

        def gauge(name: str, explanation: str, *labels: str, mode: _Mode = "livesum") -> Gauge:
            return Gauge(f"munseo_{name}", explanation, labels, registry=registry, multiprocess_mode=mode)

        self.requests = counter("requests", "Requests to /invocations.", "status")
        self.seconds = Histogram(
            "munseo_request_seconds", "The latency of /invocations.", buckets=_SECONDS, registry=registry
        )
        self.texts = counter("texts", "Texts that were answered.", "version")
        self.labels = counter("predictions", "Answers that gave this class.", "version", "label")
        self.needs_review = counter("needs_review", "Answers that need review.", "version")
        self.load_failures = counter("model_load_failures", "Failed attempts to take up a new version.")
        self.queued = gauge("queued_texts", "Texts of the requests that are under way.")
        self.workers = gauge("model_workers", "Workers that serve this version.", "name", "version")
        self.drift = gauge("drift", "1 if a worker's latest texts drift in this way.", "kind", mode="livemax")
        self.feedback_requests = counter("feedback_requests", "Requests to /feedback.", "status")
        self._log_stopped = gauge("log_stopped", "1 while a worker can't write the log.", mode="livemax")
        self._log_lost = counter("log_lost_lines", "Lines that could not be written to the log.")

    def count_log_write(self, lost_lines: int) -> None:
        self._log_stopped.set(lost_lines > 0)
        self._log_lost.inc(lost_lines)

    def count(self, version: str, predictions: list[Prediction]) -> None:
        self.texts.labels(version).inc(len(predictions))
        self.needs_review.labels(version).inc(sum(p.get("needs_review", False) for p in predictions))
        given = Tally(label for p in predictions if "label" in p for label in p.get("labels") or [p["label"]])
        for label, times in given.items():
            self.labels.labels(version, label).inc(times)

    def page(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        multiprocess.MultiProcessCollector(everyone)
        return generate_latest(everyone)
