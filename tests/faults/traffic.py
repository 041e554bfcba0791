"""A bounded load that checks every answer against the writes that were acknowledged before it."""

import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from random import Random

import httpx

from tests.api.conftest import BLOGS_A_TOPIC, TOPICS
from tests.api.service import Site, eventually, ids, ok

PAUSE_SECONDS = 0.1  # after each round of each client
ROUNDS_A_USER = 10
BLOGS = [f"{topic}-{number}" for topic in TOPICS for number in range(BLOGS_A_TOPIC)]


class Traffic:
    def __init__(self):
        self.counts = Counter(dict.fromkeys(["requests", "refused with 503", "cut off", "rounds"], 0))
        self.models = set()  # that answered
        self.stopping = threading.Event()
        self._excluded = defaultdict(set)  # blogs, by user
        self._hidden = []
        self.clients = []
        self._lock = threading.Lock()

    @property
    def failures(self):
        return self.counts["refused with 503"] + self.counts["cut off"]

    def go_on(self, rounds=20, counted="rounds"):
        """Wait for so many more rounds that ran without a failure, or for more of another count."""
        goal = self.counts[counted] + rounds
        eventually(lambda: self.counts[counted] >= goal or any(client.done() for client in self.clients))
        for client in self.clients:
            if client.done():
                client.result()

    def run(self, name, replicas):
        random = Random(name)
        with ExitStack() as stack:
            sites = [stack.enter_context(Site(replica.port, replica.key)) for replica in replicas]
            for site in sites:
                site.event_hooks["response"] = [self._judge]
            for number in count():
                writer, reader = sites[number % len(sites)], sites[(number + 1) % len(sites)]
                try:
                    self._round(
                        writer, reader, f"{name}-{number // ROUNDS_A_USER}", f"{name}-b{number}", random
                    )
                    self._count("rounds")
                except httpx.HTTPStatusError:
                    self._count("refused with 503")
                except httpx.TransportError:
                    self._count("cut off")
                if self.stopping.wait(PAUSE_SECONDS):
                    return

    def _round(self, writer, reader, user, blog, random):
        """Write through one replica, and expect to see it at once through the next."""
        top = next(each for each in self._suggestions(reader, user) if each in BLOGS)
        kind = random.choice(["follow", "block", "mute"])
        # All clients like the same blogs in the same users' names, in any order: the recipe for a deadlock.
        likes = [
            {"kind": "like", "user": f"fan-{fan}", "blog": BLOGS[fan]} for fan in random.sample(range(5), 5)
        ]
        writer.events([*likes, {"kind": kind, "user": user, "blog": top}])
        self._excluded[user].add(top)
        self._suggestions(reader, user)
        writer.store("blogs", blog, description="brand new")
        assert ids(reader.recommend(user, among=[blog])) == [blog]
        writer.change("blogs", blog, discoverable=False)
        self._hidden.append(blog)
        assert ids(reader.recommend(user, among=[blog])) == []

    def _suggestions(self, site, user):
        reply = site.recommend(user, k=20)
        self.models.add(reply["model"])
        assert len(set(ids(reply)) - self._excluded[user]) == 20
        return ids(reply)

    def _judge(self, response):
        self._count("requests")
        if response.status_code == 503:
            assert response.headers["Retry-After"]
            response.read()
            response.raise_for_status()

    def _count(self, name):
        with self._lock:
            self.counts[name] += 1

    def audit(self, site):
        for user, blogs in self._excluded.items():
            assert not blogs or ids(site.recommend(user, among=sorted(blogs))) == []
        for blog in self._hidden:
            assert ok(site.get(f"/blogs/{blog}"))["discoverable"] is False
        self.counts["writes found again"] = len(self._hidden) + sum(map(len, self._excluded.values()))


@contextmanager
def under_load(*replicas, clients=3):
    """On leaving, wait until answers flow again, then look for every acknowledged write on every replica."""
    traffic = Traffic()
    with ThreadPoolExecutor(clients) as threads:
        traffic.clients = [threads.submit(traffic.run, f"client-{n}", replicas) for n in range(clients)]
        try:
            traffic.go_on()
            yield traffic
            traffic.go_on()
        finally:
            traffic.stopping.set()
    for client in traffic.clients:
        client.result()
    for replica in replicas:
        eventually(lambda replica=replica: replica.get("/readyz").is_success)
        traffic.audit(replica)
