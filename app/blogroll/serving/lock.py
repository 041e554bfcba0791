"""A lock that requests share and that catching up takes alone."""

import threading


class SharedLock:
    """A waiting writer holds back new readers, so that it is not starved."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._readers = 0
        self._writing = False

    def acquire_shared(self, *, wait: bool = True) -> bool:
        with self._changed:
            while self._writing:
                if not wait:
                    return False
                self._changed.wait()
            self._readers += 1
            return True

    def release_shared(self) -> None:
        with self._changed:
            self._readers -= 1
            if self._writing and not self._readers:
                self._changed.notify_all()

    def acquire(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._writing)
            self._writing = True
            self._changed.wait_for(lambda: not self._readers)

    def downgrade(self) -> None:
        """Turn sole possession into a share, with no other writer in between."""
        with self._changed:
            self._writing = False
            self._readers += 1
            self._changed.notify_all()
