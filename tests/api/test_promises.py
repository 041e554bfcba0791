"""Random writes, trainings and requests on two workers, against a plain model of who may see what."""

import shutil
from contextlib import ExitStack
from itertools import count

from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from pydantic import SecretStr

from blogroll.storage.model_store import ModelStore
from tests.api.service import ids, retrain, serving

USERS = ["ann", "bob", "cat", "dan"]
BLOGS = ["ann", "bob", "pond", "moor", "loaf", "rook", "lane"]
YEAR, PRESENT = 365 * 24 * 3600, 1_700_000_000
# What each kind of event is about, and whether it turns that on.
EVENTS = {"follow": ("follow", True), "unfollow": ("follow", True), "dismiss": ("dismiss", True)}
EVENTS |= {prefix + kind: (kind, not prefix) for kind in ("block", "mute") for prefix in ("", "un")}

users, blogs = st.sampled_from(USERS), st.sampled_from(BLOGS)
rarely = st.sampled_from([False, False, False, True])


class Rules:
    """The promises, as simply as they can be written."""

    def __init__(self):
        self.users, self.blogs, self.edges, self.posted = set(), {}, {}, {}
        self.deleted_users, self.deleted_blogs = set(), set()

    def owner(self, blog):
        return self.blogs[blog].get("owner") or blog

    def has(self, user, kind, blog):
        return self.edges.get((user, kind, blog), (0, False))[1]

    def blocks(self, user, other):
        return any(self.has(user, "block", blog) for blog in self.blogs if self.owner(blog) == other)

    def allows(self, user, blog, adult=False, language=None):
        fields, owner = self.blogs[blog], self.owner(blog)
        return (
            fields.get("discoverable", True)
            and (adult or not fields.get("adult"))
            and language in (None, fields.get("language"))
            and owner != user
            and not any(self.has(user, kind, blog) for kind in ("follow", "mute", "dismiss"))
            and not (self.blocks(user, owner) or self.blocks(owner, user))
        )

    def eligible(self, user, **filters):
        return {blog for blog in self.blogs if self.allows(user, blog, **filters)}

    def is_dormant(self, blog):
        return blog in self.posted and self.posted[blog] < max(self.posted.values()) - YEAR

    def delete_blog(self, blog):
        self.deleted_blogs.add(blog)
        self.blogs.pop(blog, None)
        self.posted.pop(blog, None)
        self.edges = {edge: state for edge, state in self.edges.items() if edge[2] != blog}

    def delete_user(self, user):
        self.deleted_users.add(user)
        self.users.discard(user)
        self.edges = {edge: state for edge, state in self.edges.items() if edge[0] != user}
        for blog in [blog for blog, fields in self.blogs.items() if fields.get("owner") == user]:
            self.delete_blog(blog)


class Service(RuleBasedStateMachine):
    def __init__(self, settings):
        super().__init__()
        shutil.rmtree(settings.home, ignore_errors=True)
        self.settings, self.rules, self.serial, self.versions = settings, Rules(), count(), []
        self.stack = ExitStack()
        self.writer, self.reader = (self.stack.enter_context(serving(settings)) for _ in range(2))

    def teardown(self):
        self.stack.close()

    @initialize(owners=st.lists(st.none() | users, min_size=len(BLOGS), max_size=len(BLOGS)))
    def open_blogs(self, owners):
        for blog, owner in zip(BLOGS, owners, strict=True):
            self.put_blog(blog, owner, adult=False, hidden=False, language="en")

    @rule(user=users, interest=st.sampled_from(BLOGS))
    def put_user(self, user, interest):
        self.writer.store("users", user, interests=[interest])
        self.rules.users.add(user)
        self.rules.deleted_users.discard(user)

    @rule(
        blog=blogs,
        owner=st.none() | users,
        adult=rarely,
        hidden=rarely,
        language=st.sampled_from(["en", "cy"]),
    )
    def put_blog(self, blog, owner, adult, hidden, language):
        if owner is not None:
            self.put_user(owner, blog)
        fields = {"owner": owner, "adult": adult, "discoverable": not hidden, "language": language}
        self.writer.store("blogs", blog, tags=[blog], **fields)
        self.rules.blogs[blog] = fields
        self.rules.deleted_blogs.discard(blog)

    @rule(blog=blogs, age=st.sampled_from([0, 3 * YEAR]))
    def post(self, blog, age):
        if blog in self.rules.blogs:
            self.writer.store("posts", f"post-{next(self.serial)}", blog=blog, text=blog, time=PRESENT - age)
            self.rules.posted[blog] = max(self.rules.posted.get(blog, 0), PRESENT - age)

    @rule(
        events=st.lists(st.tuples(st.sampled_from(list(EVENTS)), users, blogs, st.integers(1, 3)), max_size=3)
    )
    def send(self, events):
        for kind, user, blog, day in events:
            time = day * 100_000 + next(self.serial)
            receipt = self.writer.event(kind, user, blog, time=time)
            late = user in self.rules.deleted_users or blog in self.rules.deleted_blogs
            assert receipt == {"accepted": not late, "ignored": late}
            if not late:
                self.rules.users.add(user)
                edge = (user, EVENTS[kind][0], blog)
                self.rules.edges[edge] = max(self.rules.edges.get(edge, (0, False)), (time, EVENTS[kind][1]))

    @rule(delete=st.tuples(st.just("users"), users) | st.tuples(st.just("blogs"), blogs))
    def erase(self, delete):
        table, id = delete
        self.writer.erase(table, id)
        (self.rules.delete_user if table == "users" else self.rules.delete_blog)(id)

    @precondition(lambda self: len(self.versions) < 2 and self.rules.edges)
    @rule()
    def train(self):
        self.versions.append(retrain(self.settings))
        self.reader.await_model(self.versions[-1])

    @precondition(lambda self: len(self.versions) == 2)
    @rule(which=st.integers(0, 1))
    def activate(self, which):
        ModelStore.open(self.settings).pin(self.versions[which])
        self.reader.await_model(self.versions[which])

    @rule(
        user=users,
        blog=blogs,
        adult=st.booleans(),
        language=st.sampled_from([None, "cy"]),
        k=st.integers(1, 4),
    )
    def ask(self, user, blog, adult, language, k):
        filters = {"adult": adult} | ({"language": language} if language else {})
        eligible = self.rules.eligible(user, **filters)
        paged = self.writer.everything(user, k=k, **filters)
        assert sorted(paged) == sorted(eligible)
        assert paged == sorted(paged, key=self.rules.is_dormant)
        assert set(ids(self.reader.recommend(user, among=BLOGS[:4], **filters))) == eligible & set(BLOGS[:4])
        if blog in self.rules.blogs:
            assert set(ids(self.reader.similar(blog, user=user, **filters))) == eligible - {blog}
            audience = {user for user in self.rules.users if self.rules.allows(user, blog, adult)}
            assert set(self.reader.audience(blog, adult=adult)) == audience

    @invariant()
    def the_other_worker_offers_exactly_the_eligible_blogs(self):
        for user in USERS:
            assert sorted(ids(self.reader.recommend(user))) == sorted(self.rules.eligible(user))


def test_the_promises_hold_through_any_history(settings, backend, request):
    def start():
        if backend == "sqlite":
            return Service(settings)
        url = SecretStr(request.getfixturevalue("postgres").new_database())
        return Service(settings.model_copy(update={"database_url": url}))

    effort = hypothesis_settings(
        max_examples=5, stateful_step_count=40, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(start, settings=effort)
