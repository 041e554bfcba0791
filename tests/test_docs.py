"""The manual names everything that a user can call or set, and nothing that is gone."""

import re
from pathlib import Path

import pytest
from pydantic import TypeAdapter
from typer.main import get_command

from blogroll.api.app import create_app
from blogroll.api.blogs import Blogs
from blogroll.api.events import Events
from blogroll.api.problems import Problem
from blogroll.cli import build_app
from blogroll.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def commands(group=None, name="blogroll"):
    """Yield each command's full name and its options."""
    for word, command in (group or get_command(build_app())).commands.items():
        if command.params or not getattr(command, "commands", None):
            names = ((*each.secondary_opts, *each.opts) for each in command.params)
            yield f"{name} {word}", [each for each in names if each[0].startswith("-")]
        else:
            yield from commands(command, f"{name} {word}")


def test_every_route_is_documented_with_its_methods(settings):
    rows = [line for line in text("api.md").splitlines() if line.startswith("|")]
    missing = [
        f"{method} {path}"
        for path, operations in create_app(settings).openapi()["paths"].items()
        for method in map(str.upper, operations)
        if not any(re.search(rf"[ `]{re.escape(path)}`", row) and f"`{method}" in row for row in rows)
    ]
    assert missing == []


def test_every_dashboard_page_is_documented(settings):
    pages = create_app(settings).state.tabs.values()
    assert [page for page in pages if f"`{page}`" not in text("dashboard.md")] == []


@pytest.mark.parametrize(("command", "options"), list(commands()), ids=dict(commands()))
def test_every_command_is_documented_with_its_options(command, options):
    about = "\n".join(text(name) for name in PAGES if command in text(name))
    assert about
    assert [names for names in options if not any(re.search(rf"{name}\b", about) for name in names)] == []


@pytest.mark.parametrize("name", sorted(PAGES))
def test_examples_use_commands_and_options_that_exist(name):
    known = {command: {each for names in options for each in names} for command, options in commands()}
    scripts = "".join(re.findall(r"```sh\n(.*?)```", text(name), re.DOTALL))
    for line in re.findall(r"(?:^|uv run |&& )(blogroll [^#|&\n]*)", scripts, re.MULTILINE):
        (options,) = (options for command, options in known.items() if line.startswith(command))
        assert set(re.findall(r" (--[\w-]+)", line)) <= options, line


def test_the_json_examples_have_the_shapes_of_the_api():
    examples = re.findall(r"```json\n(.*?)```", text("api.md"), re.DOTALL)
    for shape, example in zip((Blogs, Events, Problem), examples, strict=True):
        TypeAdapter(shape).validate_json(example, extra="forbid")


def test_every_setting_is_documented_with_its_default():
    rows = dict(re.findall(r"^\| `BLOGROLL_(\w+)` \| (.*?) \|", text("settings.md"), re.MULTILINE))
    assert sorted(rows) == sorted(map(str.upper, Settings.model_fields))
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | str) and field.default != "":
            assert re.sub("[`,]", "", rows[name.upper()]).lower() == str(field.default).lower(), name


def test_every_attribute_part_and_event_of_the_web_components_is_documented():
    source = (ROOT / "app/blogroll/dashboard/static/widgets.js").read_text(encoding="utf-8")
    attributes = re.findall(r'"(\w+)"', "".join(re.findall(r"observedAttributes = .*", source)))
    parts = re.findall(r'(?:part: |cross\(|getAttribute\()"(\w+)"', source)
    events = [f"blogroll-{name}" for name in re.findall(r'emit\("(\w+)"', source)]
    assert attributes and parts and events
    assert [name for name in (*attributes, *parts, *events) if f"`{name}`" not in text("widgets.md")] == []


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    broken = []
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text(name)):
        file = PAGES[name].parent / target if target else PAGES[name]
        if not file.exists() or (anchor and anchor not in anchors(file)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
