"""The ownership tag at the end of an exported table's comment, which identifies the warehouse that wrote it."""

import json
from dataclasses import asdict

from warehouse.identity import Identity

ANONYMOUS_TAG = "Exported by ilsa-warehouse."  # on tables of releases up to 0.2.0, which had no identity
_TAG_PREFIX = "Exported by ilsa-warehouse from "


def format_ownership_tag(identity: Identity) -> str:
    """Return the ownership tag of the warehouse with `identity`."""
    return _TAG_PREFIX + json.dumps(asdict(identity))


def parse_ownership_tag(comment: str) -> Identity | None:
    """Return the identity in the tag at the end of `comment`, or None if there is no valid tag."""
    _, prefix, fields = comment.rpartition(_TAG_PREFIX)
    try:
        return Identity(**json.loads(fields)) if prefix else None
    except ValueError, TypeError:
        return None
