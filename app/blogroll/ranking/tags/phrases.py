"""Finding tags in the text of a draft."""

import re
from collections.abc import Iterable

from blogroll.features.text import words
from blogroll.spelling import fold_tag

LONGEST_PHRASE = 5  # in words
_HASHTAG = re.compile(r"#(?<![\w/&#]#)(\w+)")


def phrase_of(tag: str) -> str:
    """Return a loose form that `Home Lab`, `home-labs` and `homelab` share."""
    return "".join(_stems(tag))


def phrases_in(text: str) -> dict[str, int]:
    """Return the loose form of every short run of words, with the position where it first begins."""
    stems = _stems(text)
    runs = stems
    found: dict[str, int] = {}
    for length in range(1, LONGEST_PHRASE + 1):
        found.update(zip(reversed(runs), reversed(range(len(runs))), strict=True))
        runs = [run + stem for run, stem in zip(runs, stems[length:], strict=False)]
    return found


def hashtags_in(text: str) -> Iterable[str]:
    return map(fold_tag, _HASHTAG.findall(text))


def _stems(text: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 3 else word for word in words(text)]
