"""When two spellings are the same tag or the same language."""

import unicodedata


def fold_tag(tag: str) -> str:
    """Return the form that all spellings of a tag share; empty if nothing is left of it."""
    if tag.isascii() and tag.isalnum():
        return tag.lower()
    # Case folding can leave a string unnormalised, hence the second pass.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", tag).casefold())
    return " ".join(folded.split()).lstrip("# ")


def fold_language(language: str) -> str:
    """Return the primary subtag, so that `en_GB`, `en-US` and `EN` are one language."""
    return language.strip().lower().replace("_", "-").partition("-")[0]


def tidy_tag(tag: str) -> str:
    """Return a spelling as it is shown: without its leading `#` or stray white space."""
    return " ".join(tag.split()).lstrip("#＃ ")


def fold_prefix(prefix: str) -> str:
    """Fold the start of a tag. A final space stays, so that `new ` completes to `new york`, not `newts`."""
    folded = fold_tag(prefix)
    return f"{folded} " if folded and prefix[-1].isspace() else folded
