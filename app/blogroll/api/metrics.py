"""Prometheus metrics. With several workers they live in files, so that any worker reports them all."""

import os
import time
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from blogroll.storage.manifest import Manifest

_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        labels = ("method", "route", "status")
        seconds = Histogram(
            "blogroll_request_seconds", "Time to answer.", labels, registry=registry, buckets=_BUCKETS
        )
        lists = Counter(
            "blogroll_lists", "Lists of blogs, by what they rest on.", ["basis"], registry=registry
        )
        lookups = Counter("blogroll_cache_lookups", "Lists sought in a cache.", ["result"], registry=registry)
        # Finding a series by its labels costs more than updating it.
        self._seconds = cache(seconds.labels)
        self._lists = cache(lists.labels)
        self._lookups = cache(lookups.labels)

    def time_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._seconds(method, route, status).observe(seconds)

    def count_list(self, basis: str) -> None:
        self._lists(basis).inc()

    def count_lookup(self, hit: bool) -> None:
        self._lookups("hit" if hit else "miss").inc()

    def render(self, model: Manifest | None, stale: bool) -> bytes:
        counted = MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else self._registry  # type: ignore[no-untyped-call]
        return generate_latest(counted) + generate_latest(_ModelGauges(model, stale))


class _ModelGauges(Collector):
    def __init__(self, model: Manifest | None, stale: bool) -> None:
        self._model = model
        self._stale = stale

    def collect(self) -> list[GaugeMetricFamily]:
        age = GaugeMetricFamily(
            "blogroll_model_age_seconds", "Age of the model in service.", labels=["version"]
        )
        if self._model:
            age.add_metric([self._model.version], time.time() - self._model.created.timestamp())
        failed = GaugeMetricFamily(
            "blogroll_model_load_failed", "1 if the active model failed to load.", self._stale
        )
        return [age, failed]
