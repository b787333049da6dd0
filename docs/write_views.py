"""Writes views.md from the dbt YAML of the marts."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parent.parent
AREAS = ("data", "profiles", "achievement", "estimates", "scalings", "typologies")


def format_view_reference() -> str:
    """Return the text of views.md."""
    lines = ["# Views", "", "Written by `make docs` from the YAML in `models/marts`. Percentages run from 0 to 100."]
    for path in sorted((ROOT / "models" / "marts").glob("*/*.yml"), key=lambda path: AREAS.index(path.parent.name)):
        lines += ["", f"## {path.parent.name.capitalize()}"]
        for model in yaml.safe_load(path.read_text(encoding="utf-8"))["models"]:
            sql = path.with_name(f"{model['name']}.sql").read_text(encoding="utf-8")
            parameters = re.search(r"'parameters': \[(.*?)\]\}", sql)
            signature = "(" + re.sub(r"'_?", "", parameters[1]) + ")" if parameters else ""
            lines += ["", f"### `{model['name']}{signature}`", "", model["description"].strip().replace("<", "\\<")]
            if "columns" in model:
                lines += ["", "| Column | Meaning |", "|---|---|"]
                lines += [f"| `{column['name']}` | {column['description']} |" for column in model["columns"]]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "views.md").write_text(format_view_reference(), encoding="utf-8")
