"""Looking at processes and setting them apart, on Linux."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.outside import need


def children(parent):
    """Return their command lines, by process id."""
    with suppress(OSError):  # one ended meanwhile
        ids = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
        return {int(id): Path(f"/proc/{id}/cmdline").read_bytes() for id in ids}
    return {}


def set_apart(namespaces, preparation):
    """Return the prefix that runs a command in new namespaces, after a line of shell has prepared them."""
    prefix = ["unshare", "--map-root-user", *namespaces, "sh", "-c", f'{preparation} && exec "$@"', "sh"]
    works = shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0
    need(works, f"`unshare {' '.join(namespaces)}` or `{preparation}` does not work here")
    return prefix
