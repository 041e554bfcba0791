"""Commands that run until they are stopped."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from blogroll.storage.events import apply_events
from blogroll.storage.fields import Event
from blogroll.storage.model_store import ModelStore
from tests.api.service import eventually, free_port


@contextmanager
def running(*arguments, **variables):
    command = [Path(sys.executable).with_name("blogroll"), *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | variables
    ) as process:
        deadline = threading.Timer(300, process.kill)  # so that a line that never comes fails the test
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def read_until(process, text):
    printed = ""
    while text not in printed:
        line = process.stdout.readline()
        assert line, printed
        printed += line
    return printed


def test_a_schedule_outlives_a_failed_training(settings, database):
    with running("train", "--every", "0.5s") as trainer:
        read_until(trainer, "nothing to train on")
        apply_events(database, [Event(kind="follow", user="ana", blog="pond")])
        read_until(trainer, "is active")
        read_until(trainer, "is active")
    assert len(ModelStore.open(settings).versions()) >= 2


def test_the_demo_trains_once_and_leaves_only_its_cache(settings, tmp_path):
    (tmp_path / ".env").write_text(f"BLOGROLL_DATABASE_URL=sqlite:///{tmp_path}/real.db")
    variables = {
        "TMPDIR": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "BLOGROLL_MODEL_STORE": str(tmp_path / "real"),
    }
    first, second = try_the_demo(variables), try_the_demo(variables)
    assert "is active" in first
    assert "is active" not in second and "trained earlier today" in second
    assert sorted(path.name for path in tmp_path.iterdir()) == [".env", "cache"]


def try_the_demo(variables):
    """Check that it answers its own examples, and return what it printed."""
    with (
        running("demo", "--port", str(free_port()), **variables) as demo,
        httpx.Client(trust_env=False) as client,
    ):
        printed = read_until(demo, "/recommend/tags")

        def answer(key, url):
            with suppress(httpx.ConnectError):
                reply = client.get(url, headers={"Authorization": key}, timeout=120)
                return reply.json() if reply.is_success else None

        examples = re.findall(r'curl -H "Authorization: (.*?)" "(.*?)"', printed)
        member, newcomer, similar, draft = (eventually(lambda each=each: answer(*each)) for each in examples)
        dashboard, ticket = re.search(r"(http\S+)#ticket=(\S+)", printed).groups()
        client.post(f"{dashboard}/sign-in", data={"key": ticket}, timeout=120)
        sample = client.get(f"{dashboard}/sample", timeout=120).text
        demo.terminate()
        demo.wait()
    assert "synthetic" in printed
    assert "<blogroll-blogs token=" in sample and "<blogroll-tags token=" in sample
    assert (member["basis"], newcomer["basis"]) == ("follows", "profile")
    assert "Sourdough" in newcomer["blogs"][0]["title"]
    assert "Socks" in similar["blogs"][0]["title"]
    assert "ponds" in [tag["tag"] for tag in draft["tags"]]
    return printed
