"""Create the tables."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("user", sa.Integer(), nullable=False),
        sa.Column("post", sa.Integer(), nullable=False),
        sa.Column("blog", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("count", sa.Integer(), server_default="1", nullable=False),
        sa.Column("time", sa.Double()),
        sa.Column("active", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.PrimaryKeyConstraint("user", "post", "blog", "kind"),
        sqlite_with_rowid=False,
    )
    op.create_index("activity_by_blog", "activity", ["blog"])
    op.create_index("activity_by_post", "activity", ["post"])
    op.create_table(
        "banned_tags", sa.Column("tag", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("tag")
    )
    op.create_table(
        "blocks",
        sa.Column("user", sa.Integer(), nullable=False),
        sa.Column("blog", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("time", sa.Double()),
        sa.Column("active", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.PrimaryKeyConstraint("user", "blog", "kind"),
        sqlite_with_rowid=False,
    )
    op.create_index("blocks_by_blog", "blocks", ["blog"])
    op.create_table(
        "blogs",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("recorded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("deleted", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("written", sa.Double()),
        sa.Column("owner", sa.Integer()),
        sa.Column("title", sa.Text()),
        sa.Column("description", sa.Text()),
        sa.Column("language", sa.Text()),
        sa.Column("tags", sa.JSON(none_as_null=True)),
        sa.Column("attributes", sa.JSON(none_as_null=True)),
        sa.Column("vector", sa.LargeBinary()),
        sa.Column("adult", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("discoverable", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("primary", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("blogs_by_change", "blogs", ["change"])
    op.create_index("blogs_by_owner", "blogs", ["owner"])
    op.create_index(
        "blogs_with_vectors",
        "blogs",
        ["key"],
        sqlite_where=sa.text("vector IS NOT NULL"),
        postgresql_where=sa.text("vector IS NOT NULL"),
    )
    op.create_table(
        "dismissed_tags",
        sa.Column("user", sa.Integer(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("time", sa.Double()),
        sa.PrimaryKeyConstraint("user", "tag"),
    )
    op.create_table(
        "ended_sessions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "experiments",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("started", sa.Double(), nullable=False),
        sa.Column("stopped", sa.Double()),
        sa.Column("share", sa.Double(), nullable=False),
        sa.Column("control", sa.Text()),
        sa.Column("challenger", sa.Text()),
        sa.Column("variant", sa.Text()),
        sa.Column("tallies", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "exposures",
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("user", sa.Integer(), nullable=False),
        sa.Column("blog", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("recommendation", sa.Text(), server_default="", nullable=False),
        sa.Column("variant", sa.Text(), server_default="", nullable=False),
        sa.PrimaryKeyConstraint("time", "user", "blog", "kind", "recommendation", "variant"),
        sqlite_with_rowid=False,
    )
    op.create_index("exposures_by_blog", "exposures", ["blog"])
    op.create_index("exposures_by_user", "exposures", ["user"])
    op.create_table(
        "follows",
        sa.Column("user", sa.Integer(), nullable=False),
        sa.Column("blog", sa.Integer(), nullable=False),
        sa.Column("time", sa.Double()),
        sa.Column("active", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.PrimaryKeyConstraint("user", "blog"),
        sqlite_with_rowid=False,
    )
    op.create_index("follows_by_blog_active_user", "follows", ["blog", "active", "user"])
    history = op.create_table(
        "history",
        sa.Column("change", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("trained", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("change"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "picture_uses",
        sa.Column("post", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("post", "digest"),
        sqlite_with_rowid=False,
    )
    op.create_index("picture_uses_by_digest", "picture_uses", ["digest"])
    op.create_table(
        "pictures",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "posts",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("recorded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("deleted", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("written", sa.Double()),
        sa.Column("blog", sa.Integer()),
        sa.Column("time", sa.Double()),
        sa.Column("text", sa.Text()),
        sa.Column("tags", sa.JSON(none_as_null=True)),
        sa.Column("images", sa.JSON(none_as_null=True)),
        sa.Column("private", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("posts_by_blog_time", "posts", ["blog", "time"])
    op.create_index("posts_by_change", "posts", ["change"])
    op.create_table(
        "purges",
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("key", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("entity", "key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "seen_events",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("time", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "seen_events_by_time",
        "seen_events",
        ["time"],
        sqlite_where=sa.text("time IS NOT NULL"),
        postgresql_where=sa.text("time IS NOT NULL"),
    )
    site = op.create_table(
        "site",
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("users", sa.Integer(), nullable=False),
        sa.Column("blogs", sa.Integer(), nullable=False),
        sa.Column("posts", sa.Integer(), nullable=False),
        sa.Column("blogs_need_records", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("identity"),
    )
    op.create_table(
        "taggings",
        sa.Column("user", sa.Integer(), nullable=False),
        sa.Column("post", sa.Integer(), nullable=False),
        sa.Column("tags", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("time", sa.Double()),
        sa.PrimaryKeyConstraint("user", "post"),
        sqlite_with_rowid=False,
    )
    op.create_index("taggings_by_post", "taggings", ["post"])
    op.create_table(
        "tombstones",
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("as_of", sa.Double()),
        sa.PrimaryKeyConstraint("entity", "digest"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "users",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("recorded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("deleted", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("written", sa.Double()),
        sa.Column("bio", sa.Text()),
        sa.Column("interests", sa.JSON(none_as_null=True)),
        sa.Column("language", sa.Text()),
        sa.Column("attributes", sa.JSON(none_as_null=True)),
        sa.Column("vector", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("users_by_change", "users", ["change"])
    op.create_index(
        "users_with_vectors",
        "users",
        ["key"],
        sqlite_where=sa.text("vector IS NOT NULL"),
        postgresql_where=sa.text("vector IS NOT NULL"),
    )
    op.execute(
        site.insert().values(
            identity=uuid4().hex, change=0, users=0, blogs=0, posts=0, blogs_need_records=False
        )
    )
    op.execute(history.insert().values(change=0))
    if op.get_bind().dialect.name == "postgresql":
        # Either column may hold only -1 so far, and the planner would conclude that its index is useless.
        for column in ("post", "blog"):
            op.execute(f"ALTER TABLE activity ALTER COLUMN {column} SET (n_distinct = -0.2)")
