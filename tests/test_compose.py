"""docker-compose.yml is valid, and its commands and settings work as plain processes. No container runs."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from blogroll.api.keys import api_key
from tests.api.service import Site, eventually, free_port, ids, load
from tests.outside import need
from tests.postgres import PASSWORD

SECRETS = {"POSTGRES_PASSWORD": PASSWORD, "REDIS_PASSWORD": "a1b2c3"}


def configure(folder, variables):
    need(shutil.which("docker-compose"), "docker-compose is not installed")
    shutil.copy(Path(__file__).parents[1] / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(["docker-compose", "config"], cwd=folder, env=bare, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    result = configure(tmp_path, SECRETS | {"WORKERS": 1})
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_there_is_no_default_password(tmp_path, name):
    result = configure(tmp_path, SECRETS | {name: ""})
    assert result.returncode != 0
    assert "set it in .env" in result.stderr


def test_only_the_api_is_published_and_only_on_loopback(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all("127.0.0.1" in str(port) for port in services["api"]["ports"])


@pytest.mark.parametrize("backend", ["postgres"])
def test_the_services_work_together(settings, postgres, services, tmp_path):
    need(shutil.which("redis-server"), "redis-server is not installed")
    port, redis_port = free_port(), free_port()
    database = settings.database_url.get_secret_value().rpartition("@")[2]
    on_loopback = {
        "0.0.0.0": "127.0.0.1",
        "8000": str(port),
        "6379": str(redis_port),
        "5432": str(postgres.port),
        "@redis:": "@127.0.0.1:",
        "postgres/blogroll": database,
        "/var/lib/blogroll": str(settings.home),
    }

    def local(text):
        found = next((old for old in on_loopback if old in text), None)
        return on_loopback[found].join(map(local, text.split(found))) if found else text

    def start(name, command):
        variables = {key: local(value) for key, value in services[name]["environment"].items()}
        variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return subprocess.Popen(map(local, command), env=os.environ | variables)

    def healthy(name):
        return start(name, services[name]["healthcheck"]["test"][1:]).wait() == 0

    load(tmp_path / "data", follows=[{"user": "ana", "blog": "pond"}])
    assert not healthy("api")
    with ExitStack() as running:
        for name, command in {
            "redis": [*services["redis"]["command"], "--bind", "127.0.0.1"],
            "api": ["blogroll", *services["api"]["command"]],
            "trainer": ["blogroll", *services["trainer"]["command"]],
        }.items():
            running.callback(running.enter_context(start(name, command)).terminate)
        for name in ("postgres", "redis", "api", "trainer"):
            eventually(lambda name=name: healthy(name), seconds=300)
        site = running.enter_context(Site(port, api_key(settings)))
        eventually(lambda: site.recommend("ben")["model"], seconds=300)
        assert ids(site.recommend("ben")) == ["pond"]
        # With Redis configured there is no other cache, so a hit proves the password.
        eventually(
            lambda: site.recommend("ben") and site.metric('blogroll_cache_lookups_total{result="hit"}')
        )
