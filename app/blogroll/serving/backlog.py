"""Work that is too much to do while requests wait."""

import numpy as np

from blogroll.arrays import Keys, no_keys


class Backlog:
    """Distinct keys. The last added go first, so that a single write overtakes an import."""

    def __init__(self) -> None:
        self._keys = no_keys()

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, keys: Keys) -> None:
        """keys: distinct."""
        if len(keys):
            self.remove(keys)
            self._keys = np.concatenate([self._keys, keys])

    def next(self, count: int) -> Keys:
        """They stay until they are removed, so that a failure loses none."""
        return self._keys[-count:]

    def among(self, keys: Keys) -> Keys:
        if not (len(keys) and len(self._keys)):
            return no_keys()
        return keys[np.isin(keys, self._keys, kind="table")]

    def remove(self, keys: Keys) -> None:
        if len(self._keys):
            self._keys = self._keys[np.isin(self._keys, keys, invert=True, kind="table")]
