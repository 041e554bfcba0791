"""The package works once installed away from the checkout: it imports, trains and serves."""

import subprocess
from pathlib import Path

import pytest

from blogroll.demo import community
from blogroll.settings import Settings
from tests.api.service import ids, ok, serving_command

CHECKOUT = Path(__file__).parents[1]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_from(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = f"blogroll @ git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run("uv", "build", "--out-dir", "dist", CHECKOUT)
        (package,) = Path("dist").glob("*.whl")
    run("uv", "venv", "environment")
    run("uv", "pip", "install", "--python", "environment", package)
    program = tmp_path / "environment/bin/blogroll"

    community.write(community.generate(users=150, blogs=100), tmp_path / "data")
    run(program, "import", "data")
    run(program, "train")
    with serving_command(Settings(), tmp_path / "log", program=program) as site:
        reply = site.recommend(interests=["sourdough"])
        assert reply["model"] and reply["basis"] == "profile"
        assert "sourdough" in ids(reply)[0]
        tags = ok(site.post("/recommend/tags", json={"text": "My sourdough starter is ready", "k": 3}))[
            "tags"
        ]
        assert "sourdough" in [tag["tag"] for tag in tags]
