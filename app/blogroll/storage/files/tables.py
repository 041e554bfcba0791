"""The tables that a folder may hold, and which file holds which."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from blogroll.errors import InvalidError
from blogroll.storage.fields import FIELDS, Entity

# Called with a step, how many of its rows are done, and how many there are if that is known.
Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class TableForm:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()  # what its `kind` column may say

    @property
    def columns(self) -> tuple[str, ...]:
        return self.required + self.optional


def _record_form(entity: Entity, *required: str) -> TableForm:
    return TableForm(
        entity, required, tuple(name for name in FIELDS[entity].model_fields if name not in required)
    )


# In the order of loading. The tables after `blocks` are there so that an export loses nothing.
FORMS = {
    form.name: form
    for form in (
        _record_form("users", "id"),
        _record_form("blogs", "id"),
        _record_form("posts", "id", "blog"),
        TableForm("follows", ("user", "blog"), ("time",)),
        TableForm("activity", ("user", "kind"), ("post", "blog", "count", "time"), ("like", "reblog")),
        TableForm("taggings", ("user", "post", "tags"), ("time",)),
        TableForm("blocks", ("user", "blog", "kind"), ("time",), ("block", "mute", "dismiss", "unfollow")),
        TableForm("undone", ("user", "kind"), ("post", "blog", "time"), ("unlike", "unblock", "unmute")),
        TableForm("mentions", (), ("user", "blog", "post")),
        TableForm(
            "exposures",
            ("kind", "time"),
            ("user", "blog", "recommendation", "variant"),
            ("impression", "click", "follow"),
        ),
        TableForm(
            "experiments",
            ("id", "started", "stopped", "share"),
            ("control", "challenger", "variant", "tallies"),
        ),
        TableForm("dismissed_tags", ("user", "tag"), ("time",)),
        TableForm("banned_tags", ("tag",)),
        TableForm("seen_events", ("id",), ("time",)),
        TableForm("tombstones", ("entity", "digest"), ("as_of",)),
        TableForm("site", ("blogs_need_records",)),
    )
}

SITE_TABLES = tuple(FORMS)[: tuple(FORMS).index("undone")]  # those that a site makes itself

REFERENCES: dict[str, Entity] = {"user": "users", "blog": "blogs", "post": "posts"}
ID_COLUMNS = frozenset({"id", "owner", "recommendation", "variant", "entity", "digest", *REFERENCES})
TIME_COLUMNS = frozenset({"time", "as_of", "started", "stopped"})
LIST_COLUMNS = frozenset({"interests", "attributes", "tags", "images", "vector"})
FLAG_COLUMNS = frozenset({"adult", "discoverable", "primary", "private", "blogs_need_records"})

_FILE_NAME = re.compile(r"(\w+)\.(?:(csv|tsv|jsonl)(?:\.gz)?|(parquet))")


@dataclass(frozen=True)
class TableFile:
    form: TableForm
    path: Path
    format: str


def find_files(folder: Path) -> tuple[list[TableFile], list[str]]:
    """Return the folder's tables in the order of loading, and the names of its other files."""
    if not folder.is_dir():
        raise InvalidError(f"{folder} is not a folder. Give the folder that holds the tables.")
    found: dict[str, TableFile] = {}
    unknown = []
    for path in sorted(folder.iterdir()):
        match = _FILE_NAME.fullmatch(path.name.lower())
        if match and match[1] in FORMS:
            if twin := found.get(match[1]):
                raise InvalidError(f"{twin.path.name} and {path.name} hold the same table. Keep one.")
            found[match[1]] = TableFile(FORMS[match[1]], path, match[2] or match[3])
        elif path.is_file() and not path.name.startswith("."):
            unknown.append(path.name)
    if not found:
        raise InvalidError(f"{folder} holds no table, such as follows.csv, blogs.jsonl or posts.parquet.")
    return [found[name] for name in FORMS if name in found], unknown
