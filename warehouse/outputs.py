"""Writes output files atomically, and protects files that this package did not write from being overwritten."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from warehouse.permissions import copy_permissions, create_staging_directory

# Each output directory has a manifest with the digests of the files as written. A modified file counts as the user's.
MANIFEST_NAME = ".ilsa-written.json"


@contextmanager
def write_atomically(output_directory: Path, names: Sequence[str], replace: bool) -> Iterator[Path]:
    """Yield a staging directory, and move the files that the block writes there into place unless it raises.

    Args:
        output_directory: The destination, which is created if it does not exist.
        names: The names of the files that the block writes.
        replace: Also overwrite files that this package did not write, or that were modified since.
    """
    require_replaceable(output_directory, names, replace)
    output_directory.mkdir(parents=True, exist_ok=True)
    create_staging_directory(staging_directory := output_directory / f".ilsa-{uuid4().hex[:8]}")
    try:
        yield staging_directory
        require_replaceable(output_directory, names, replace)
        # Previous digests stay in the manifest, since the process may be killed before it has replaced the files.
        manifest = read_manifest(output_directory)
        for name in names:
            digests = [_compute_digest(staging_directory / name), *manifest.get(name, [])]
            manifest[name] = list(dict.fromkeys(digests))[:3]
        (staging_directory / MANIFEST_NAME).write_text(json.dumps(manifest, indent=1), "utf-8")
        for name in (MANIFEST_NAME, *names):
            copy_permissions(output_directory / name, staging_directory / name)
            (staging_directory / name).replace(output_directory / name)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def require_replaceable(output_directory: Path, names: Sequence[str], replace: bool) -> None:
    """Raise `Refusal` if `write_atomically` must not overwrite one of the files. The arguments are the same."""
    manifest = read_manifest(output_directory)
    existing_paths = [output_directory / name for name in names if (output_directory / name).exists()]
    for path in existing_paths:
        if not path.is_file():
            raise Refusal(f"{path} exists and is not a regular file. Choose another output path.")
    if replace:
        return
    if conflicts := [str(path) for path in existing_paths if _compute_digest(path) not in manifest.get(path.name, [])]:
        raise Refusal(
            f"{format_truncated_list(conflicts)}: not written by ilsa, or modified since. Choose another output path, "
            f"or add {format_option('replace', True)}. Nothing was written."
        )


def read_manifest(output_directory: Path) -> dict[str, list[str]]:
    """Return the recorded digests by file name, newest first. A missing or corrupt manifest counts as empty."""
    try:
        return dict(json.loads((output_directory / MANIFEST_NAME).read_bytes()))
    except FileNotFoundError, NotADirectoryError, ValueError:
        return {}


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
