"""Giving freed memory back to the system."""

import ctypes
import platform

from blogroll.training.report import Progress


def release_freed_memory() -> None:
    """glibc keeps small freed blocks for itself: on a large site, a gigabyte that no large array can use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def releasing_memory(progress: Progress) -> Progress:
    """Return a `progress` that first gives back what the last step freed."""

    def begin(step: str) -> None:
        release_freed_memory()
        progress(step)

    return begin
