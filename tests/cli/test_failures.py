import subprocess
import sys

import pytest

from blogroll.cli import main


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["improt"], {}, "Did you mean 'import'"),
        (["import"], {}, "Missing argument"),
        (["import", "nowhere"], {}, "nowhere is not a folder"),
        (["import", ".", "--replace"], {}, "--as-of"),
        (["import", ".", "--replace", "--as-of", "noon"], {}, "--as-of: not a time"),
        (["export", "out", "--user", "nobody"], {}, "no user 'nobody'"),
        (["migrate"], {"BLOGROLL_SHARED_IDS": "perhaps"}, "BLOGROLL_SHARED_IDS"),
        (["migrate"], {"BLOGROLL_HOME": "/dev/null/home"}, "Not a directory"),
    ],
)
def test_a_failure_is_one_line(settings, monkeypatch, capsys, arguments, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert main(arguments) != 0
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_file_that_is_no_database_is_named_as_such(settings, capsys):
    settings.home.mkdir()
    (settings.home / "blogroll.db").write_text("Not a database at all. " * 100)
    assert main(["migrate"]) == 1
    assert capsys.readouterr().err == "blogroll: The database is unavailable: file is not a database\n"


def test_help_imports_nothing_heavy():
    script = "import sys; from blogroll.cli import main; main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "sqlalchemy", "duckdb", "fastapi"} & set(words)
