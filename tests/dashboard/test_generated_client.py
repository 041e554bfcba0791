"""A TypeScript client made from the OpenAPI document type-checks, and works."""

import json
import shutil
import subprocess
from pathlib import Path

CALL = """
    const { followTheFirst } = await import("./call.js");
    console.log(JSON.stringify(await followTheFirst(...process.argv.slice(1))));
"""


def test_a_generated_client_follows_a_suggestion(site, program, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("client"), tmp_path / "client")
    (folder / "openapi.json").write_text(site.get("/openapi.json").text)

    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    tools = folder / "node_modules/.bin"
    run(program("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")
    run(tools / "openapi-typescript", "openapi.json", "--default-non-nullable=false", "-o", "blogroll.d.ts")
    run(tools / "tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "call.ts")
    lists = run(
        program("node"), "--input-type=module", "-e", CALL, str(site.base_url), site.key, "ponds-reader-1"
    )
    before, after = json.loads(lists)
    assert len(before) == len(after) == 3
    assert before[0].startswith("ponds-")
    assert before[0] not in after
