"""Runs the imports and initialization of dbt's process once, in the fork server of tests/forked_dbt.py."""

import importlib
import os
from contextlib import redirect_stdout
from io import StringIO
from tempfile import TemporaryDirectory
from unittest.mock import patch

from dbt_common.clients.jinja import template_cache
from numba.core.registry import cpu_target

from udfs.signatures import SIGNATURES
from warehouse.build_system.dbt_build import parse_project
from warehouse.build_system.project import PROJECT_DIRECTORY

for name in ("pandas", "warehouse.build_system.dbt_plugin", "dbt.task.build", "sklearn.metrics"):
    importlib.import_module(name)
for signature in SIGNATURES:
    importlib.import_module(f"udfs.bindings.{signature.module}")
cpu_target.target_context.refresh()

# dbt generates its serializers at their first use.
with TemporaryDirectory() as directory, redirect_stdout(StringIO()):
    paths = {"DBT_PROJECT_DIR": PROJECT_DIRECTORY, "DBT_PROFILES_DIR": PROJECT_DIRECTORY, "DBT_TARGET_PATH": directory}
    paths |= {"DBT_LOG_PATH": directory, "ILSA_DB": "warehouse.duckdb"}
    with patch.dict(os.environ, {name: str(path) for name, path in paths.items()}):
        manifest = parse_project()

# dbt compiles each macro at its first call in a process, and caches the template by its source.
for macro in manifest.macros.values() if manifest else ():
    if macro.package_name == "ilsa_warehouse":
        template_cache.get_node_template(macro)
