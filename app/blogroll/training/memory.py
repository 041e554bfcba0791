"""Giving freed memory back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc keeps small freed blocks for itself: on a large site, a gigabyte that no large array can use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
