"""The shell commands of the walkthroughs run as written."""

import re
import shlex
import subprocess

import pytest

from tests.cli_runner import ROOT, run_cli

# One shell command: a line and its continuation by a backslash, an open quote or a here-document.
COMMAND_PATTERN = re.compile(r'(?:<<END\n(?s:.*?)\nEND|"[^"]*"|\\\n|[^"\n])+')


@pytest.mark.parametrize(
    ("page", "expected_patterns"),
    [("profiles", ["misfit is above 0.2 for PM155Q03D"]), ("typologies", [r"national +│ true .* continuum"])],
)
def test_walkthrough_commands_succeed_and_print_the_documented_results(data, tmp_path, page, expected_patterns):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/walkthrough-{page}.md").read_text("utf-8"), re.S))
    output, db = "", tmp_path / f"{page}.duckdb"
    for command in COMMAND_PATTERN.findall(script):
        program, *arguments = shlex.split(command.replace("\\\n", "").replace("$DATA", shlex.quote(str(data))))
        if program == "ilsa":
            output += run_cli(db, *arguments, cwd=tmp_path).stdout
        elif program == "export":
            assert arguments == [f"ILSA_DB={db.name}"]
        else:
            subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True)
    assert not re.search(r"\b0 rows", output)
    assert all(re.search(pattern, output) for pattern in expected_patterns)
    assert (tmp_path / f"{page}.html").exists()
