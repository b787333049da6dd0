"""Backward compatibility of the SQL functions with their types in 0.2.0, which released_functions.json lists."""

import importlib
import json
from pathlib import Path

import duckdb
import pytest

from udfs.signatures import SIGNATURES

RELEASED = json.loads(Path(__file__).with_name("released_functions.json").read_text("utf-8"))


def collect_leaf_types(sql_type, path=()):
    """Return each scalar type in `sql_type`, prefixed with the path of field names that leads to it."""
    if sql_type.id not in ("list", "struct"):
        return {(*path, str(sql_type))}
    return {leaf for name, child in sql_type.children for leaf in collect_leaf_types(child, (*path, name))}


@pytest.mark.parametrize("name", RELEASED)
def test_a_function_keeps_its_released_parameters_and_result_fields(name):
    [current] = [signature for signature in SIGNATURES if signature.name == name]
    assert list(current.parameters) == RELEASED[name]["parameters"]
    released_fields, current_fields = (
        collect_leaf_types(duckdb.sqltype(f"struct({fields})")) for fields in (RELEASED[name]["fields"], current.fields)
    )
    assert released_fields <= current_fields


def test_every_signature_names_an_existing_binding():
    for signature in SIGNATURES:
        assert callable(getattr(importlib.import_module(f"udfs.bindings.{signature.module}"), signature.binding))
