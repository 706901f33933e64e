"""What the server counts, in Prometheus's format."""

import os
from collections import Counter as Tally

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from pipeline.runtime.prediction import Prediction

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""Names the folder through which several workers add up their figures."""
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def counter(name: str, explanation: str, *labels: str) -> Counter:
            return Counter(f"munseo_{name}", explanation, labels, registry=registry)

        def gauge(name: str, explanation: str, *labels: str) -> Gauge:
            return Gauge(
                f"munseo_{name}", explanation, labels, registry=registry, multiprocess_mode="livesum"
            )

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
