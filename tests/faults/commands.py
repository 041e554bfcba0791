"""Commands that are expected to fail."""

import subprocess

from tests.api.service import PROGRAM


def refusal(*arguments, program=PROGRAM):
    """Return the one line with which a command fails."""
    result = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=300)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stdout + result.stderr
    return result.stderr
