"""The tables.

Users, blogs and posts have dense integer keys, counted from zero in `site` and never reused, so a key is
also a row number in every model. Times are Unix seconds. A `change` is the value of `site.change` in the
transaction that last altered the row; that counter stays locked until commit, so changes appear in order.
Edges that name a deleted row linger until they are purged, so readers must leave them out.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    true,
)

metadata = MetaData(naming_convention={"ix": "%(table_name)s_by_%(column_0_N_name)s"})
Strings = JSON(none_as_null=True)


def _entity(name: str, *fields: Column[Any]) -> Table:
    """A deleted row keeps only its key, so that workers learn of the deletion as they catch up."""
    return Table(
        name,
        metadata,
        Column("key", Integer, primary_key=True, autoincrement=False),
        Column("id", Text, unique=True),
        Column("change", BigInteger, nullable=False, index=True),
        Column("recorded", Boolean, nullable=False, server_default=false()),  # not merely named by an edge
        Column("deleted", Boolean, nullable=False, server_default=false()),
        Column("written", Double),  # when a request last wrote the record; imports leave it alone
        *fields,
    )


def _edge(name: str, *columns: Column[Any]) -> Table:
    """An edge that was undone stays, inactive, so that an older event arriving late cannot restore it."""
    return Table(
        name,
        metadata,
        Column("user", Integer, primary_key=True),
        *columns,
        Column("time", Double),
        Column("active", Boolean, nullable=False, server_default=true()),
        sqlite_with_rowid=False,
    )


site = Table(
    "site",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("change", BigInteger, nullable=False),
    Column("users", Integer, nullable=False),  # keys handed out so far
    Column("blogs", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("blogs_need_records", Boolean, nullable=False),  # true once a `blogs` table was imported
)

# The recent values of `site.change`, and those that a model was trained up to.
history = Table(
    "history",
    metadata,
    Column("change", BigInteger, primary_key=True, autoincrement=False),
    Column("trained", Boolean, nullable=False, server_default=false()),
    sqlite_with_rowid=False,
)

# A user's change follows their content: the record, likes and reblogs, and posts on their blogs.
users = _entity(
    "users",
    Column("bio", Text),
    Column("interests", Strings),
    Column("language", Text),
    Column("attributes", Strings),
    Column("vector", LargeBinary),  # little-endian float64
)

# A blog's change follows its record, its posts, its owner's reblogs, and the arrival of its namesake user.
blogs = _entity(
    "blogs",
    Column("owner", Integer, index=True),  # only ever explicit
    Column("title", Text),
    Column("description", Text),
    Column("language", Text),
    Column("tags", Strings),
    Column("attributes", Strings),
    Column("vector", LargeBinary),
    Column("adult", Boolean, nullable=False, server_default=false()),
    Column("discoverable", Boolean, nullable=False, server_default=true()),
    Column("primary", Boolean, nullable=False, server_default=false()),
)

for _table in (users, blogs):
    _has_vector = _table.c.vector.is_not(None)
    Index(f"{_table.name}_with_vectors", _table.c.key, sqlite_where=_has_vector, postgresql_where=_has_vector)

# A post's change follows its record and its taggings.
posts = _entity(
    "posts",
    Column("blog", Integer),  # null while only taggings or likes have named the post
    Column("time", Double),
    Column("text", Text),
    Column("tags", Strings),
    Column("images", Strings),  # digests in `pictures`
    Column("private", Boolean, nullable=False, server_default=false()),
)
Index(None, posts.c.blog, posts.c.time)

pictures = Table(
    "pictures",
    metadata,
    Column("digest", Text, primary_key=True),  # SHA-256, in hexadecimal
    Column("data", LargeBinary, nullable=False),
)

# Which posts show a picture, so that it can go with the last of them.
picture_uses = Table(
    "picture_uses",
    metadata,
    Column("post", Integer, primary_key=True),
    Column("digest", Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# An inactive follow is an unfollow.
follows = _edge("follows", Column("blog", Integer, primary_key=True))
Index(None, follows.c.blog, follows.c.active, follows.c.user)  # a hub's first followers need no sort

blocks = _edge(
    "blocks",
    Column("blog", Integer, primary_key=True, index=True),
    Column("kind", Text, primary_key=True),  # block, mute or dismiss
)

# A row names a post or a blog; the other is NO_KEY.
activity = _edge(
    "activity",
    Column("post", Integer, primary_key=True, index=True),
    Column("blog", Integer, primary_key=True, index=True),
    Column("kind", Text, primary_key=True),  # like or reblog
    Column("count", Integer, nullable=False, server_default="1"),
)

taggings = Table(
    "taggings",
    metadata,
    Column("user", Integer, primary_key=True),
    Column("post", Integer, primary_key=True, index=True),
    Column("tags", Strings, nullable=False),
    Column("time", Double),
    sqlite_with_rowid=False,
)

dismissed_tags = Table(
    "dismissed_tags",
    metadata,
    Column("user", Integer, primary_key=True),
    Column("tag", Text, primary_key=True),  # folded
    Column("time", Double),
)

banned_tags = Table("banned_tags", metadata, Column("tag", Text, primary_key=True))  # folded

# What became of suggestions: impressions, clicks, and follows that name a recommendation or a variant.
exposures = Table(
    "exposures",
    metadata,
    Column("time", Double, primary_key=True),
    Column("user", Integer, primary_key=True, index=True),  # NO_KEY for a visitor
    Column("blog", Integer, primary_key=True, index=True),
    Column("kind", Text, primary_key=True),
    Column("recommendation", Text, primary_key=True, server_default=""),
    Column("variant", Text, primary_key=True, server_default=""),
    sqlite_with_rowid=False,
)

# At most one has not stopped. Arm B is either a model, `challenger`, or the site's own `variant`.
experiments = Table(
    "experiments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("started", Double, nullable=False),
    Column("stopped", Double),
    Column("share", Double, nullable=False),
    Column("control", Text),
    Column("challenger", Text),
    Column("variant", Text),
    Column("tallies", Text),  # the figures of both arms as JSON, once their exposures are due to expire
)

seen_events = Table(
    "seen_events",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double),  # of arrival; null if the id never expires
    sqlite_with_rowid=False,
)
_expires = seen_events.c.time.is_not(None)
Index(None, seen_events.c.time, sqlite_where=_expires, postgresql_where=_expires)

ended_sessions = Table(
    "ended_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires", Double, nullable=False),
)

# Digests of deleted ids: enough to ignore late events without keeping the ids themselves.
tombstones = Table(
    "tombstones",
    metadata,
    Column("entity", Text, primary_key=True),  # users, blogs or posts
    Column("digest", Text, primary_key=True),
    Column("as_of", Double),  # set if a replacing import removed the record; a later one may restore it
    sqlite_with_rowid=False,
)

# Deleted rows whose edges have yet to be purged.
purges = Table(
    "purges",
    metadata,
    Column("entity", Text, primary_key=True),
    Column("key", Integer, primary_key=True),
    sqlite_with_rowid=False,
)
