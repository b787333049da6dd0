"""Parses a settings file or dict into `Settings`."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from loaders.errors import Refusal
from loaders.formats.text import decode
from loaders.limits import require_at_most
from warehouse.settings.schema import Settings

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20


class _StringLoader(yaml.BaseLoader):
    """Loads every scalar as a string and leaves typing to the schema, so that the country NO and item 007 are preserved."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null", "Null", "NULL")
        return None if is_null else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if len(mapping) < len(keys):
            raise yaml.YAMLError(f"the key {max(keys, key=keys.count)} occurs more than once")
        return mapping


def read_settings(path: Path) -> Settings:
    """Return the settings in the YAML file `path`. Raise `Refusal` if it is missing, too large or invalid."""
    if not path.is_file():
        raise Refusal(f"{path}: the settings file does not exist.")
    require_at_most(path.stat().st_size, MAX_BYTES, "bytes", path.name)
    try:
        document = yaml.load(decode(path.read_bytes()).replace("\xa0", " "), _StringLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refusal(f"{path.name}: the file is not valid YAML: {' '.join(str(error).split())}.") from None
    return parse_settings(document, path.name)


def parse_settings(document: Any, source_name: str) -> Settings:
    """Return `document` as `Settings`, or raise `Refusal` with `source_name` and the first schema violation."""
    _check_document_size(document, source_name)
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        first_error = error.errors()[0]
        key_path = ".".join(map(str, first_error["loc"])) or "the top level"
        value = f" is {first_error['input']}" if isinstance(first_error["input"], str) and first_error["loc"] else ""
        cause = first_error["msg"].removeprefix("Value error, ").split(" or instance of")[0]
        raise Refusal(f"{source_name}: {key_path}{value}: {cause}.") from None


def _check_document_size(document: Any, source_name: str) -> None:
    """Limit the depth and value count of `document`, since YAML aliases can expand a small file into a huge document."""
    nodes, value_count = [document], 0
    for _ in range(MAX_DEPTH):
        containers = [node for node in nodes if isinstance(node, dict | list)]
        value_count += sum(map(len, containers))
        require_at_most(value_count, MAX_VALUES, "or more values", source_name)
        nodes = [child for node in containers for child in (node.values() if isinstance(node, dict) else node)]
    if nodes:
        raise Refusal(f"{source_name}: the settings are nested more than {MAX_DEPTH} levels deep.")
