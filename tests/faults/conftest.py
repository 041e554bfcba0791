"""The fault run: real processes and servers, broken on purpose under load. It prints what it counted.

uv run pytest tests/faults [-k NAME]
"""

from contextlib import ExitStack
from itertools import count

import pytest

from tests.api.conftest import trained, trained_home  # noqa: F401
from tests.api.service import serving_command
from tests.api.test_redis import redis  # noqa: F401
from tests.storage.test_model_store import bucket, s3_server  # noqa: F401


@pytest.fixture
def replica(trained, tmp_path):  # noqa: F811
    """Starts `blogroll serve` on the trained community. The client's `log` is the file of its log."""
    logs = (tmp_path / f"replica-{number}.log" for number in count())

    def start(*options, **more):
        log = next(logs)
        site = stack.enter_context(serving_command(trained, log, *options, **more))
        site.log = log
        return site

    with ExitStack() as stack:
        yield start


@pytest.fixture
def report(record_property):
    def record(counts):
        for name, value in counts.items():
            record_property(name, value)

    return record


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("counts")
    for result in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        counts = ", ".join(f"{name} {value:,}" for name, value in result.user_properties)
        terminalreporter.line(f"{result.outcome} {result.head_line}: {counts}")
