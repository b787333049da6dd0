"""Records which sets of dbt models this user has agreed to run.

The record is outside the warehouse, because the warehouse may come from someone else.
"""

import hashlib
import json
import logging
from pathlib import Path

from platformdirs import user_state_path

from loaders.errors import Refusal
from warehouse.build_system.user_models import UserModels

log = logging.getLogger("ilsa")


def record_trust(models: UserModels) -> None:
    """Record that the user agrees to run `models`, or log that the state directory is not writable."""
    if _is_trusted(models):
        return
    try:
        path = _get_record_path(models)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except (OSError, RuntimeError) as error:  # platformdirs raises RuntimeError for an account without a home
        log.info(
            "Your agreement to run these models cannot be recorded (%s), so every build needs --models or "
            "--trust-models. To record it, set XDG_STATE_HOME to a writable directory.",
            error,
        )


def require_trust(models: UserModels, warehouse_path: Path) -> None:
    """Raise `Refusal` unless the user has agreed to run exactly `models`, which are stored in `warehouse_path`."""
    if not _is_trusted(models):
        raise Refusal(
            f"{warehouse_path.name} holds dbt models that you have not agreed to run: {', '.join(map(repr, sorted(models)))}. "
            "They are code, and would run with your rights. Read them with\n"
            f'  ilsa sql --db "{warehouse_path}" --format csv "select path, decode(content) as content from raw.models"\n'
            "Then add --trust-models to run them, or replace them with `ilsa build --models DIRECTORY`; an empty "
            "directory removes them. Nothing was changed."
        )


def _is_trusted(models: UserModels) -> bool:
    try:
        return not models or _get_record_path(models).is_file()
    except RuntimeError:
        return False


def _get_record_path(models: UserModels) -> Path:
    """Return a path named by the digest of all file names and contents, since one file can affect another."""
    digest = hashlib.sha256(json.dumps({name: content.hex() for name, content in sorted(models.items())}).encode())
    return user_state_path("ilsa-warehouse", appauthor=False) / "trusted-models" / digest.hexdigest()
