"""What Prometheus is told. No label holds a name from the book or a path as it was sent."""

from collections.abc import Mapping
from functools import partial
from math import nan
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from tradelore.adapters.mirrors.keeping import Standing
from tradelore.core.gate.verdict import Action

_BUCKETS_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "tradelore_requests", "Requests answered.", ("method", "route", "status"), registry=registry
        )
        self.seconds = Histogram(
            "tradelore_request_seconds",
            "Time to answer a request.",
            ("route",),
            buckets=_BUCKETS_SECONDS,
            registry=registry,
        )
        verdicts = Counter("tradelore_verdicts", "Verdicts given.", ("action",), registry=registry)
        self.verdicts = {action: verdicts.labels(action) for action in (*get_args(Action), "unavailable")}
        self.streams = Gauge("tradelore_event_streams", "Open event streams.", registry=registry)
        self.events = Gauge("tradelore_log_events", "Events in the book's log.", registry=registry)

    def watch(self, mirrors: Mapping[str, Standing]) -> None:
        gauge = Gauge(
            "tradelore_mirror_lag_events",
            "Events that a mirror is behind.",
            ("mirror",),
            registry=self.registry,
        )

        def lag_of(name: str) -> float:
            lag = mirrors[name].lag
            return nan if lag is None else lag

        for name in mirrors:
            gauge.labels(name).set_function(partial(lag_of, name))
