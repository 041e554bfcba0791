import base64

import pytest

from blogroll.errors import InvalidError, TooLargeError
from blogroll.storage.pictures import FORMATS, decode_picture


@pytest.mark.parametrize("format", FORMATS)
def test_a_whole_picture_passes_and_half_of_one_does_not(picture, format):
    encoded = picture("red", (300, 300), format)
    data = decode_picture(f"data:image/{format};base64,{encoded}")
    assert data == base64.b64decode(encoded)
    with pytest.raises(InvalidError, match="not a whole picture"):
        decode_picture(base64.b64encode(data[: len(data) // 2]).decode())


@pytest.mark.parametrize("encoded", ["https://example.org/cat.png", "é", "", "aGVsbG8="])
def test_what_is_no_picture_is_refused(encoded):
    with pytest.raises(InvalidError):
        decode_picture(encoded)


@pytest.mark.parametrize("size", [(10_000, 5_001), (20_000, 10_000)])
def test_too_many_pixels_are_refused(picture, size):
    with pytest.raises(TooLargeError, match="50 megapixels"):
        decode_picture(picture(0, size, mode="1"))
