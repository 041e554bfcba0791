import json
import resource
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer

from blogroll.arrays import Floats
from blogroll.errors import BlogrollError, ConflictError, InvalidError, NotFoundError, UnavailableError
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.manifest import Provenance
from blogroll.storage.model_store import LostHistoryError, ModelStore, UnusableModelError
from blogroll.storage.reading import Site, read_site

pytestmark = pytest.mark.only_on("sqlite")


@dataclass(frozen=True)
class Factors:
    U: Floats


def publish(store, value=1.0, **origin):
    with closing(Database.open(Settings())) as database, database.read() as connection:
        origin = {"database": read_site(connection).identity, "change": 0} | origin
    model = Factors(np.full((300, 100), value, np.float32))
    return store.publish(model, Provenance(**origin, seed=0)).version


def promoted(store):
    version = publish(store)
    assert store.promote(version)
    return version


@pytest.fixture
def s3_server(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name, value in {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield server
    server.stop()


@pytest.fixture
def bucket(s3_server, settings, monkeypatch):
    made = boto3.Session().resource("s3").create_bucket(Bucket=uuid4().hex)
    monkeypatch.setenv("BLOGROLL_MODEL_STORE", f"s3://{made.name}/models")
    return made


@pytest.fixture
def folder_store(settings):
    return ModelStore.open(settings)


@pytest.fixture(params=["folder", "s3"])
def store(request, settings):
    if request.param == "s3":
        request.getfixturevalue("bucket")
    return ModelStore.open(Settings())


def test_a_version_is_inactive_until_promoted(store, database):
    assert (store.active(), store.versions()) == (None, [])
    version = publish(store, 7)
    assert (store.active(), store.versions()) == (None, [version])
    assert (store.shelf.folder / version).stat().st_mode & 0o077 == 0
    store.promote(version)
    assert store.load(Factors, store.active(), database).U.mean() == 7
    with pytest.raises(NotFoundError, match="no model"):
        store.load(Factors, "../elsewhere", database)


def test_rolling_back_walks_through_the_past_and_pins(store):
    first, second, _ = promoted(store), promoted(store), promoted(store)
    for expected in (second, first):
        store.roll_back(store.earlier()[0])
        assert store.active() == expected
    assert store.earlier() == []
    latest = publish(store)
    assert not store.promote(latest)
    store.unpin()
    assert store.active() == first
    assert store.promote(latest)


def test_pruning_spares_the_active_version_and_one_to_roll_back_to(store):
    first, second, third, rejected = promoted(store), promoted(store), promoted(store), publish(store)
    assert store.prune(timedelta(days=30)) == []
    assert store.prune(timedelta()) == [first, rejected]
    assert store.versions() == [second, third]
    assert not (store.shelf.folder / first).exists()


def test_frequent_training_keeps_a_bounded_number_of_versions(store):
    served = [promoted(store), promoted(store)]
    tried, *rejected = (publish(store) for _ in range(5))
    assert store.prune(timedelta(days=30), [tried], most=2) == rejected[:2]
    assert store.versions() == [*served, tried, *rejected[2:]]


@pytest.mark.parametrize("name", ["U.npy", "model.json", "manifest.json"])
@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_any_damage_is_noticed(folder_store, name, damage, database):
    version = publish(folder_store)
    file = folder_store.shelf.folder / version / name
    data = file.read_bytes()
    file.unlink()
    if damage != "delete":
        file.write_bytes(data[:-1] + (bytes([data[-1] ^ 1]) if damage == "flip" else b""))
    with pytest.raises(UnusableModelError, match=f"corrupt: {name}"):
        folder_store.load(Factors, version, database)


def test_a_model_of_another_database_or_release_is_refused(folder_store, database):
    version = publish(folder_store)
    with pytest.raises(UnusableModelError, match="another database"):
        folder_store.load(Factors, publish(folder_store, database="other"), database)
    with pytest.raises(LostHistoryError, match="after a restore"):
        folder_store.load(Factors, publish(folder_store, change=4), database)
    with pytest.raises(UnusableModelError, match="another release"):
        folder_store.load(Site, version, database)
    file = folder_store.shelf.folder / version / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    with pytest.raises(UnusableModelError, match="another release"):
        folder_store.load(Factors, version, database)


def test_a_corrupt_pointer_is_named_and_repaired(folder_store):
    version = promoted(folder_store)
    (folder_store.shelf.folder / "active.json").write_text("{")
    with pytest.raises(UnusableModelError, match=r"active\.json"):
        folder_store.active()
    folder_store.pin(version)
    assert folder_store.active() == version


def test_a_failed_write_leaves_nothing_behind(folder_store, database):
    version = promoted(folder_store)
    with pytest.raises(BlogrollError, match="not finite"):
        publish(folder_store, np.nan)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(UnavailableError, match="active model is unchanged"):
            publish(folder_store)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in folder_store.shelf.folder.iterdir() if path.is_dir()] == [version]


HALFWAY = """
import time
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore

def write(folder):
    (folder / "U.npy").write_text("half")
    print(flush=True)
    time.sleep(60)

store = ModelStore.open(Settings())
with store.sole_trainer(Database.open(Settings())):
    store.shelf.add("20990101-000000-0000", write)
"""


def test_a_trainer_keeps_others_out_until_it_is_killed(folder_store, database):
    version = promoted(folder_store)
    with subprocess.Popen([sys.executable, "-c", HALFWAY], stdout=subprocess.PIPE) as trainer:
        try:
            trainer.stdout.readline()
            with pytest.raises(ConflictError, match="already running"), folder_store.sole_trainer(database):
                pass
        finally:
            trainer.send_signal(signal.SIGKILL)
    assert (folder_store.active(), folder_store.versions()) == (version, [version])
    with folder_store.sole_trainer(database):
        assert not list(folder_store.shelf.folder.glob(".partial*"))


@pytest.mark.only_on("postgres")
def test_postgres_keeps_out_a_trainer_on_another_machine(folder_store, database, tmp_path):
    elsewhere = ModelStore.open(Settings(home=tmp_path / "elsewhere"))
    with folder_store.sole_trainer(database):
        with pytest.raises(ConflictError, match="already running"), elsewhere.sole_trainer(database):
            pass
        publish(folder_store)
    for _ in range(20):
        with elsewhere.sole_trainer(database):
            pass


def test_another_machine_downloads_a_copy_and_replaces_a_damaged_one(bucket, tmp_path, database):
    version = promoted(ModelStore.open(Settings()))
    replica = ModelStore.open(Settings(home=tmp_path / "replica"))
    assert replica.load(Factors, replica.active(), database).U.mean() == 1
    (replica.shelf.folder / version / "model.json").write_text("")
    assert replica.load(Factors, version, database).U.mean() == 1


def test_an_unfinished_upload_is_no_version_and_gets_swept(bucket, database):
    bucket.put_object(Key="models/20990101-000000-0000/U.npy", Body=b"half")
    bucket.put_object(Key="models/notes/keep.txt", Body=b"not ours")
    store = ModelStore.open(Settings())
    assert store.versions() == []
    with store.sole_trainer(database):
        assert [item.key for item in bucket.objects.all()] == ["models/notes/keep.txt"]


def test_a_pin_made_during_an_update_of_the_pointer_wins(bucket):
    trainer, operator = ModelStore.open(Settings()), ModelStore.open(Settings())
    old, seen = promoted(trainer), []

    def change(stored):
        if not seen:
            operator.pin(old)
        seen.append(json.loads(stored)["pinned"])
        return stored

    trainer.shelf.update_pointer(change)
    assert seen == [False, True]
    assert trainer.pointer().pinned


def test_s3_being_down_is_named(bucket, s3_server):
    store = ModelStore.open(Settings())
    s3_server.stop()
    with pytest.raises(UnavailableError, match=f"s3://{bucket.name}/models/ is unavailable"):
        store.active()


def test_an_unknown_kind_of_store_is_refused(settings):
    with pytest.raises(InvalidError, match="BLOGROLL_MODEL_STORE"):
        ModelStore.open(Settings(model_store="gs://bucket"))
