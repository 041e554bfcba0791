"""The benchmark command runs. What it measures is not judged here."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from tests.outside import need


def test_a_benchmark_prints_its_rows_and_keeps_the_peers_model(tmp_path):
    need(find_spec("implicit"), "the `benchmarks` group is not installed")
    command = [sys.executable, "-m", "benchmarks", "mc", "--scale", "0.0002", "--keep", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rows = done.stdout.splitlines()
    assert [row.split()[1:4] for row in rows] == [["MC,", "rank", "64"], ["MC,", "rank", "128"]], done.stderr
    assert done.returncode == any(row.startswith("SHORT") for row in rows)
    assert [kept.name for kept in tmp_path.glob("*/*")] == ["implicit"]
