"""From plain text or HTML, in any script, to words."""

import html
import re
import unicodedata

_MARKUP = re.compile(
    r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<[a-z/!][^<>]*>", re.IGNORECASE | re.DOTALL
)
_ASCII_FOLDING = re.sub(rb"\W", b" ", bytes(range(256))).lower()

# Scripts written without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    "\u0e01-\u0eff\u0f40-\u0fbc\u1000-\u1049\u1050-\u109f\u1780-\u17d3"
    "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\U00020000-\U000323af"
)
# `\w` leaves out combining marks, and so would cut Hindi or pointed Arabic at every vowel.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]+|[{_MARKS}]+)+|[{_EMOJI}])")


def visible(text: str) -> str:
    """Return what a reader would see of `text`."""
    return html.unescape(_MARKUP.sub(" ", text) if "<" in text else text)


def words(text: str) -> list[str]:
    return spaced_words(text).decode().split()


def spaced_words(text: str) -> bytes:
    """Return the words of plain text, in order, folded like tags, in UTF-8 with spaces between them.

    A script without spaces gives overlapping pairs of characters, so that a word's pairs stand in a row
    in any sentence that has the word.
    """
    if text.isascii():
        return text.encode().translate(_ASCII_FOLDING)
    found: list[str] = []
    for unspaced, word in _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if len(unspaced) > 1:
            found.extend(unspaced[start : start + 2] for start in range(len(unspaced) - 1))
        else:
            found.append(word or unspaced)
    return " ".join(found).encode()
