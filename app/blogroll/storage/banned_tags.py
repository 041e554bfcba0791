"""Tags that are never to be suggested: to anyone, or to one user."""

from blogroll import limits
from blogroll.errors import InvalidError
from blogroll.spelling import fold_tag
from blogroll.storage.database import Database
from blogroll.storage.schema import banned_tags
from blogroll.storage.writer import writing


def ban_tag(database: Database, tag: str) -> None:
    folded = tag_key(tag, "tag")
    with writing(database) as writer:
        writer.insert(banned_tags, {"tag": [folded]}, "DO NOTHING")


def unban_tag(database: Database, tag: str) -> None:
    folded = tag_key(tag, "tag")
    with writing(database) as writer:
        writer.delete(banned_tags, banned_tags.c.tag == folded)


def tag_key(tag: str, field: str) -> str:
    """Return the folded form under which a tag is banned or dismissed."""
    folded = fold_tag(tag)
    if not 0 < len(folded) <= limits.TAG_CHARACTERS or "\0" in folded:
        raise InvalidError(f"must be a tag of 1 to {limits.TAG_CHARACTERS} characters", field=field)
    return folded
