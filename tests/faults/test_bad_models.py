"""Whatever goes wrong with a new model gets a clear message, and the old one keeps serving."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from moto.server import ThreadedMotoServer

from blogroll.api.keys import api_key
from blogroll.settings import Settings
from blogroll.storage.model_store import ModelStore
from tests.api.service import PROGRAM, eventually, load, retrain
from tests.cli.test_long_running import read_until, running
from tests.faults.commands import refusal
from tests.faults.traffic import under_load
from tests.processes import set_apart
from tests.republishing import republish


@contextmanager
def undisturbed(site, report):
    old = site.recommend()["model"]
    assert old
    with under_load(site) as traffic:
        yield traffic
    assert (traffic.failures, traffic.models) == (0, {old})
    report(traffic.counts)


def assert_refused(site, store, version, message):
    """By the command, and by a worker that is pointed at the version all the same."""
    assert message in refusal("models", "activate", version)
    store.pin(version)
    eventually(lambda: site.metric("blogroll_model_load_failed") == 1 and message in site.log.read_text())


def test_corrupt_model_file(trained, replica, report):
    site, store, version = replica(), ModelStore.open(trained), republish(trained)
    file = max((store.shelf.folder / version).glob("*.npy"), key=lambda file: file.stat().st_size)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with undisturbed(site, report):
        assert_refused(site, store, version, f"is corrupt: {file.name}")


def test_another_databases_model(trained, replica, tmp_path, report):
    store = ModelStore.open(trained)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLOGROLL_HOME", str(tmp_path / "other"))
        load(tmp_path / "data", follows=[{"user": "ana", "blog": "pond"}])
        version = retrain(Settings())
    shutil.copytree(tmp_path / "other/model_store" / version, store.shelf.folder / version)
    with undisturbed(site := replica(), report):
        assert_refused(site, store, version, "trained on another database")


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_two_trainers(trained, replica, tmp_path, monkeypatch, report):
    with undisturbed(replica(), report), running("train") as first:  # the model in service is pinned
        read_until(first, "Encoding users")
        first.send_signal(signal.SIGSTOP)
        if trained.database_url:
            monkeypatch.setenv("BLOGROLL_HOME", str(tmp_path / "another machine"))
        assert "already running" in refusal("train")
        first.send_signal(signal.SIGCONT)
        assert first.wait() == 0


def test_s3_down(trained, bucket, s3_server, replica, report):
    settings = Settings()
    retrain(settings)
    site, newer = replica(), republish(settings)
    address = s3_server.get_host_and_port()
    with undisturbed(site, report):
        s3_server.stop()
        assert "is unavailable" in refusal("train")
        eventually(lambda: "is unavailable" in site.log.read_text())
        assert site.get("/readyz").is_success
    again = ThreadedMotoServer(*address, verbose=False)
    again.start()
    try:
        ModelStore.open(settings).pin(newer)
        site.await_model(newer)
    finally:
        again.stop()


@pytest.fixture
def small_disk(trained, tmp_path):
    """The home on a disk of 32 MB: a `blogroll` that sees it, and the way to the disk from here."""
    api_key(trained)
    prefix = set_apart(["--mount"], f"mount -t tmpfs -o size=32m tmpfs '{trained.home}'")
    with subprocess.Popen(
        [*prefix, "sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        disk = Path(f"/proc/{holder.pid}/root{trained.home}")
        shutil.copytree(trained.home, disk, dirs_exist_ok=True)
        program = tmp_path / "blogroll"
        enter = f"nsenter --target {holder.pid} --user --mount --preserve-credentials"
        program.write_text(f"#!/bin/sh\nexec {enter} '{PROGRAM}' \"$@\"\n")
        program.chmod(0o700)
        yield program, disk


def test_full_disk(small_disk, replica, report):
    program, disk = small_disk
    site = replica(program=program)
    old = site.recommend()["model"]
    with under_load(site) as traffic:
        with pytest.raises(OSError, match="No space left"):
            (disk / "ballast").write_bytes(bytes(32 * 2**20))
        assert re.search("No space left|disk is full", refusal("train", program=program))
        traffic.go_on(counted="refused with 503")
        assert len(site.recommend("ponds-reader-0")["blogs"]) == 10
        (disk / "ballast").unlink()
    assert (traffic.counts["cut off"], traffic.models) == (0, {old})
    report(traffic.counts)
