"""Answers questions about dependencies from the manifest of a built warehouse."""

import json
import re
from functools import cache

from warehouse.work_directory import get_work_directory


class DbtGraph:
    def __init__(self, db):
        manifest = json.loads((get_work_directory(db) / "target/manifest.json").read_text("utf-8"))
        self.models = {node_id: node for node_id, node in manifest["nodes"].items() if node_id.startswith("model.")}
        self.macros, self.children = manifest["macros"], manifest["child_map"]
        self.areas = {
            node_id: node["config"]["meta"]["area"]
            for node_id, node in self.models.items()
            if node["config"]["materialized"] == "incremental_by_key"
        }
        self.find_descendants, self.get_words = cache(self._find_descendants), cache(self._get_words)

    def _find_descendants(self, node_id):
        """Return the models that read the node, directly or not. The fingerprints only order the build, and are skipped."""
        children = [child for child in self.children[node_id] if child in self.models and "fingerprints" not in child]
        return {descendant for child in children for descendant in (child, *self.find_descendants(child))}

    def _get_words(self, node_id):
        """Return the identifiers that a model or macro uses, including those of the macros that it calls."""
        node = self.models.get(node_id) or self.macros[node_id]
        source = re.sub(r"--.*|exclude \(.*?\)|\{#(?s:.*?)#\}", "", node.get("raw_code") or node["macro_sql"])
        called_macros = set(node["depends_on"]["macros"]) - {node_id}
        return set(re.findall(r"\w+", source)).union(*map(self.get_words, called_macros))

    def find_reading_tables(self, node_id):
        """Return the incremental tables that read the node, directly or through views other than staging models."""
        tables = set()
        for child in self.children[node_id]:
            if child in self.areas:
                tables.add(child)
            elif (
                child in self.models and self.models[child]["schema"] == "intermediate" and "fingerprints" not in child
            ):
                tables |= self.find_reading_tables(child)
        return tables
