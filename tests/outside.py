"""Tests that need an outside part skip without it, except in CI."""

import os

import pytest


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
