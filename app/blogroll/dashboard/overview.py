"""The first page: the data, the model, and what users made of its suggestions."""

from collections import Counter
from dataclasses import dataclass

from fastapi import Request, Response
from prometheus_client.parser import text_string_to_metric_families

from blogroll.dashboard.backend import backend_of
from blogroll.dashboard.guard import pages
from blogroll.dashboard.rendering import render
from blogroll.storage.statistics import read_days
from blogroll.training.report import figures_of, reports_of

router = pages()

_DAYS = 30
_KINDS = {
    "/recommend/blogs": "Blog lists",
    "/similar/blogs": "Similar blogs",
    "/recommend/tags": "Tags",
    "/recommend/users": "Audiences",
    "/events": "Event batches",
    "/users": "Records",
    "/blogs": "Records",
    "/posts": "Records",
}


@dataclass(frozen=True)
class Load:
    kind: str
    requests: int
    milliseconds: float  # the mean


@router.get("")
def overview(request: Request) -> Response:
    backend = backend_of(request)
    with backend.worker.database.read() as connection:
        counts, days = backend.counts.read(connection), read_days(connection, _DAYS)
    manifest = backend.worker.manifest
    return render(
        request,
        "overview.html",
        counts=counts,
        days=days,
        rates=[day.follows / day.impressions if day.impressions else None for day in days],
        model=manifest,
        figures=figures_of(reports_of(manifest.reports)) if manifest else {},
        problem=backend.upkeep.model_problem,
        loads=_loads(backend.metrics().decode()),
    )


def _loads(metrics: str) -> list[Load]:
    """Read what Prometheus would, which is already summed over the workers."""
    requests: Counter[str] = Counter()
    seconds = dict.fromkeys(_KINDS.values(), 0.0)
    for family in text_string_to_metric_families(metrics):
        for sample in family.samples:
            kind = _KINDS.get(sample.labels.get("route", "").partition("/{")[0])
            if kind and sample.name == "blogroll_request_seconds_count":
                requests[kind] += int(sample.value)
            elif kind and sample.name == "blogroll_request_seconds_sum":
                seconds[kind] += sample.value
    return [
        Load(kind, count, 1000 * seconds[kind] / count) for kind, count in requests.most_common() if count
    ]
