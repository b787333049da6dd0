"""Locates the packaged dbt project."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# The wheel has the project inside the package; a checkout has it at the repository root.
PROJECT_DIRECTORY = (
    _PACKAGE_DIRECTORY / "project" if (_PACKAGE_DIRECTORY / "project").is_dir() else _PACKAGE_DIRECTORY.parent
)


def list_project_files() -> list[Path]:
    """Return the project's source files, without the hidden and backup files of editors and operating systems."""
    paths = (path for name in ("models", "macros", "seeds") for path in (PROJECT_DIRECTORY / name).rglob("[!.]*"))
    sources = [path for path in paths if path.suffix in (".sql", ".yml", ".yaml", ".csv", ".md")]
    return [PROJECT_DIRECTORY / "dbt_project.yml", PROJECT_DIRECTORY / "profiles.yml", *sources]
