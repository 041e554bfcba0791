"""A cursor holds the blogs served so far, so any worker with any model can go on from it."""

import zlib

import numpy as np

from blogroll.arrays import Keys
from blogroll.errors import InvalidError
from blogroll.serving.signing import Signer


class Cursors:
    def __init__(self, key: str) -> None:
        self._signer = Signer(key, "cursor")

    def write(self, served: Keys) -> str:
        # The gaps between sorted keys, low bytes first, compress to under two bytes a blog.
        gaps = np.sort(served).astype("<i4")
        gaps[1:] -= gaps[:-1].copy()
        packer = zlib.compressobj(wbits=-9, memLevel=1)  # by default it would clear 256 kB first
        return self._signer.sign(
            packer.compress(gaps.view(np.uint8).reshape(-1, 4).T.tobytes()) + packer.flush()
        )

    def read(self, cursor: str) -> Keys:
        payload = self._signer.open(cursor)
        if payload is None:
            raise InvalidError("cursor: not the `next` of an earlier reply", field="cursor")
        planes = np.frombuffer(zlib.decompress(payload, wbits=-9), np.uint8).reshape(4, -1)
        return planes.T.copy().view("<i4").ravel().cumsum(dtype=np.int32)
