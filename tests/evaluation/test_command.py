import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from blogroll.cli import main
from blogroll.demo.community import write
from blogroll.evaluation.blogs.methods import METHODS as BLOG_METHODS
from blogroll.evaluation.tags.methods import METHODS as TAG_METHODS


@pytest.fixture
def evaluate(settings):
    def run(*arguments):
        assert main(["evaluate", "--json", "results.json", "--report", "report.html", *arguments]) == 0
        return json.loads(Path("results.json").read_text())

    return run


@pytest.fixture
def loaded(settings, home, monkeypatch):
    monkeypatch.setenv("BLOGROLL_HOME", str(home))


def load(tables):
    Path("tables").mkdir()
    write(tables, Path("tables"))
    assert main(["import", "tables"]) == 0


def test_the_default_run_covers_every_method_and_publishes_nothing(loaded, home, evaluate, capsys):
    results, page = evaluate(), Path("report.html").read_text(encoding="utf-8")
    blogs, tags = results["blogs"]["methods"], results["tags"]["methods"]
    assert [*blogs, *tags] == [method.name for method in BLOG_METHODS + TAG_METHODS]
    served, popular = (blogs[name]["cases"]["known"]["recall"]["value"] for name in ("served", "global"))
    assert blogs["global"]["served_lead"]["known"]["value"] == pytest.approx(served - popular)
    assert served > popular
    assert tags["served-tags"]["f1"][4]["value"] > tags["popular-tags"]["f1"][4]["value"]
    assert {"activity", "terms"} <= results["blogs"]["sources"].keys()
    assert f"{served:.3f}" in page
    assert f"{served:.3f}" in capsys.readouterr().out
    assert set(re.findall(r'(?:src|href)="(data:|#|[^"]*)', page)) == {"data:", "#"}
    assert not list(home.glob("model_store/*/*"))


def test_folds_add_up_and_a_seed_repeats(loaded, evaluate):
    first, again = (evaluate("--methods", "mc", "--folds", "3", "--questions", "20") for _ in range(2))
    assert first["tags"] is None
    assert first["blogs"]["methods"]["mc"]["cases"] == again["blogs"]["methods"]["mc"]["cases"]
    assert first["blogs"]["methods"]["mc"]["cases"]["known"]["questions"] == 60


@pytest.mark.parametrize("name", ["lists.csv", "lists.jsonl"])
def test_lists_that_foretell_the_future_score_perfectly(evaluate, name):
    follows = [
        {"user": f"0{user}", "blog": f"b{blog}", "time": "2024-01-01"}
        for user in range(9)
        for blog in range(user, user + 30, 3)
    ]
    later = [{"user": f"0{user}", "blog": f"b{user + 1}", "time": "2024-06-01"} for user in range(9)]
    load({"follows": follows + later})
    if name.endswith(".csv"):
        lines = [
            "user,blog",
            *(f"{row['user']},{blog}" for row in later[:5] for blog in ("unknown", row["blog"])),
        ]
    else:
        lines = [json.dumps({"user": row["user"], "blogs": [7, {"id": row["blog"]}]}) for row in later[:5]]
    Path(name).write_text("\n".join(lines))
    results = evaluate("--methods", "global,imc", "--baseline", name, "--since", "2024-03-01")
    known = results["blogs"]["methods"]["baseline"]["cases"]["known"]
    assert (known["questions"], known["recalls"][0], known["auc"]["value"]) == (5, 1, 1)
    assert "needs features" in results["skipped"]["IMC"]
    assert not results["notes"]
    assert "--since" in evaluate("--methods", "global", "--baseline", name)["notes"][0]


def test_the_temporal_split_names_its_date(loaded, evaluate):
    since = datetime.fromtimestamp(1_745_000_000, UTC).date().isoformat()
    assert since in evaluate("--methods", "global", "--since", since)["blogs"]["split"]


@pytest.mark.parametrize(
    "tables",
    [
        {"follows": [{"user": "a", "blog": "x"}]},
        {"follows": [{"user": f"u{n % 4}", "blog": f"b{n % 3}"} for n in range(12)]},
        {"posts": [{"id": "p", "blog": "x", "tags": ["one"]}]},
        {"taggings": [{"user": f"u{n % 2}", "post": f"p{n}", "tags": ["one"]} for n in range(9)]},
    ],
)
def test_a_tiny_site_gets_a_report_or_a_reason(settings, capsys, tables):
    load(tables)
    status = main(["evaluate", "--report", "report.html", "--json", "results.json"])
    assert Path("report.html").exists() if status == 0 else "nothing to evaluate" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to evaluate"),
        (["--methods", "bmic"], "No method is called bmic"),
        (["--report", "missing/report.html"], "no folder missing"),
        (["--since", "yesterday"], "--since"),
        (["--baseline", "bad.csv"], "line 2"),
        (["--baseline", "bad.jsonl"], "line 1"),
        (["--baseline", "strangers.csv"], "pairs no user"),
    ],
)
def test_bad_requests_name_their_cause(settings, capsys, arguments, cause):
    for name, text in {
        "bad.csv": "who,what\na,b",
        "bad.jsonl": "[1",
        "strangers.csv": "user,blog\na,b",
    }.items():
        Path(name).write_text(text)
    assert main(["evaluate", *arguments]) != 0
    assert cause in capsys.readouterr().err


def test_a_temporal_split_needs_times(settings, capsys):
    load({"follows": [{"user": "a", "blog": "x"}]})
    assert main(["evaluate", "--split", "temporal"]) == 1
    assert "`time`" in capsys.readouterr().err
