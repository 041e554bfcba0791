"""Whom and what to ask about, read from a site's database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sqlalchemy import Column, Table, func, select

from benchmarks.product import Installation
from blogroll.storage.records import get_record
from blogroll.storage.schema import blogs, follows, posts, site, users

SIZE = 500


class Draft(NamedTuple):
    post: str
    blog: str
    text: str
    tags: list[str]


@dataclass(frozen=True)
class Sample:
    users: Sequence[str]
    blogs: Sequence[str]
    profiles: list[dict[str, Any]]  # of some of the users, as bodies to PUT
    drafts: list[Draft]  # stored posts that have text and tags
    keenest: str  # the user with the most follows
    hub: str
    fans: Sequence[str]  # some who follow the hub
    language: str  # the rarest, or one that no blog has

    @classmethod
    def of(cls, installation: Installation, size: int = SIZE) -> Self:
        with installation.database() as database, database.read() as connection:

            def spread(table: Table, *columns: Column[Any]) -> Any:
                step = max(1, connection.execute(select(site.c[table.name])).scalar_one() // size)
                return select(table.c.id, *columns).where(table.c.key % step == 0)

            def commonest(table: Table, column: Column[Any]) -> Any:
                key = select(column).group_by(column).order_by(func.count().desc()).limit(1).scalar_subquery()
                return connection.execute(select(table.c.key, table.c.id).where(table.c.key == key)).one()

            hub = commonest(blogs, follows.c.blog)
            fans = select(users.c.id).join(follows, follows.c.user == users.c.key)
            drafts = spread(posts, blogs.c.id, posts.c.text, posts.c.tags).join(
                blogs, posts.c.blog == blogs.c.key
            )
            languages = select(blogs.c.language).where(blogs.c.language.is_not(None))
            return cls(
                users=connection.scalars(spread(users)).all(),
                blogs=connection.scalars(spread(blogs)).all(),
                profiles=[
                    get_record(database, "users", id).model_dump(exclude={"id"}, exclude_none=True)
                    for id in connection.scalars(spread(users).where(users.c.recorded))
                ],
                drafts=[Draft(*row) for row in connection.execute(drafts) if row.text and row.tags],
                keenest=commonest(users, follows.c.user).id,
                hub=hub.id,
                fans=connection.scalars(fans.where(follows.c.blog == hub.key).limit(size)).all(),
                language=connection.scalar(languages.group_by(blogs.c.language).order_by(func.count()))
                or "zz",
            )
