"""The OpenAPI document describes the service, and nothing generated from it breaks the service."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.only_on("sqlite")


def test_generated_requests_find_no_server_error_and_no_undocumented_reply(site):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    run = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.base_url}/openapi.json"),
            *("--header", f"Authorization: Bearer {site.key}", "--checks", checks),
            *("--phases", "examples,fuzzing", "--seed", "0", "--max-examples", "15"),
            *("--generation-database", "none", "--suppress-health-check", "all", "--request-timeout", "60"),
        ],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert site.metric('blogroll_request_seconds_count{method="PUT",route="/blogs/{id}",status="200"}')
