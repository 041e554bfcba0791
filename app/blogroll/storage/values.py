"""The kinds of value that records and events are made of, each with its checks."""

import re
import time
from datetime import UTC, datetime
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    PlainSerializer,
    StringConstraints,
    WithJsonSchema,
)

from blogroll import limits

# Years 1 to 5138. Anything later is a count of milliseconds.
EARLIEST, LATEST = -62_135_596_800.0, 1e11
NOT_A_TIME = "not a time in ISO 8601 or Unix seconds (milliseconds are not accepted)"
IN_THE_FUTURE = "more than a day in the future, where it would override everything until then"

_UNIX_SECONDS = re.compile(r"(?!(19|20)\d{6}$)-?[\d.]+")  # 20240314 is a date in ISO 8601
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def _digits(value: object) -> object:
    return str(value) if type(value) is int else value


def _storable(value: object) -> object:
    """Replace what no database takes, such as the half of an emoji that a truncated string ends in."""
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else _digits(value)


def _within_text_limit(tokens: list[str]) -> list[str]:
    if sum(map(len, tokens)) + len(tokens) > limits.TEXT_CHARACTERS:
        raise ValueError(f"a list may hold {limits.TEXT_CHARACTERS:,} characters in all")
    return [token for token in tokens if token.strip()]


def _seconds(value: object) -> float:
    try:
        if isinstance(value, str):
            value = float(value) if _UNIX_SECONDS.fullmatch(value) else datetime.fromisoformat(value)
        if isinstance(value, datetime):
            value = value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    except ValueError:
        raise ValueError(NOT_A_TIME) from None
    if isinstance(value, bool) or not isinstance(value, int | float) or not EARLIEST <= value < LATEST:
        raise ValueError(NOT_A_TIME)
    return float(value)


def latest_event_time() -> float:
    return time.time() + limits.CLOCK_SKEW_SECONDS


def _not_in_the_future(seconds: float) -> float:
    if seconds > latest_event_time():
        raise ValueError(IN_THE_FUTURE)
    return seconds


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


_IdText = Annotated[
    str, StringConstraints(min_length=1, max_length=limits.ID_CHARACTERS, pattern=r"^[^\x00]*$")
]
Id = Annotated[_IdText, BeforeValidator(_digits, json_schema_input_type=_IdText | int)]
Text = Annotated[str, StringConstraints(max_length=limits.TEXT_CHARACTERS), BeforeValidator(_storable)]
Tokens = Annotated[list[Text], Field(max_length=limits.TEXT_CHARACTERS), AfterValidator(_within_text_limit)]
Vector = Annotated[list[FiniteFloat], Field(min_length=1, max_length=limits.VECTOR_LENGTH)]
Time = Annotated[
    float,
    BeforeValidator(_seconds),
    PlainSerializer(iso_time, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]}),
]
EventTime = Annotated[Time, AfterValidator(_not_in_the_future)]
