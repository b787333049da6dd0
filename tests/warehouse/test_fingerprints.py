"""Changing an input makes every area stale that reads it according to dbt's graph.

No case needs a build. Each changes a copy of a warehouse, finds the staging columns whose values have changed, and
takes as readers the tables that use one of those columns, and all of their descendants. The graph has no column
lineage beyond that first step, so a case lists the areas that descend from a reader without using the changed data.
"""

import json
import shutil
from copy import deepcopy
from dataclasses import dataclass

import duckdb
import pandas as pd
import pyreadstat
import pytest

import warehouse
from tests.warehouse.dbt_graph import DbtGraph
from warehouse.build_system.areas import AREAS, add_upstream_areas
from warehouse.settings.schema import Settings

SURVEY = "first"
CODES = {"omitted": 9, "not_reached": 8}
# These activate every conditional dependency: on background variables, item categories, the calibration and a scaling.
SETTINGS = {
    "profiles": {"group_by": ["escs"]},
    "scalings": {"s": {"survey": SURVEY, "dimensions": "content", "anchored": True, "conditioning": ["escs"]}},
    "typologies": {
        "t": {"survey": SURVEY, "describe_by": ["escs"], "only": {"testlet_1": ["a"]}},
        "u": {"survey": SURVEY, "scaling": "s"},
    },
}
# These identify the rows of one load, and change without any change of the data.
SURROGATE_KEYS = {"file_key", "layout_key", "code_key", "precedence"}

PROFILE_CHANGES = {
    "model": "gpcm",
    "omitted": "dropped",
    "max_missing": 1,
    "min_correct": 1,
    "min_errors": 1,
    "min_booklet_share": 0.1,
    "alpha": 0.5,
    "exclude_items": ["M100Q01"],
    "group_by": ["escs", "sex"],
    "assume_linear": True,
    "cuts": {"content": [1]},
}
SCALING_CHANGES = {
    "survey": "absent",
    "countries": ["S01"],
    "dimensions": "competency",
    "model": "gpcm",
    "anchored": False,
    "conditioning": ["escs", "sex"],
    "draws": 3,
    "mean": 1,
    "sd": 1,
}
TYPOLOGY_CHANGES = {
    "survey": "absent",
    "countries": ["S01"],
    "domains": ["math"],
    "only": {"testlet_1": ["b"]},
    "scaling": "s",
    "draw": 2,
    "weighted": False,
    "k": 2,
    "max_k": 3,
    "variances": "free",
    "bootstrap": 5,
    "describe_by": ["escs", "sex"],
    "references": ["sex"],
}
SETTING_CHANGES = {
    "seed": 2,
    **{f"profiles.{name}": value for name, value in PROFILE_CHANGES.items()},
    **{f"profiles.surveys.{SURVEY}.{name}": value for name, value in PROFILE_CHANGES.items()},
    **{f"scalings.s.{name}": value for name, value in SCALING_CHANGES.items()},
    **{f"typologies.t.{name}": value for name, value in TYPOLOGY_CHANGES.items()},
}

ITEM_CHANGES = {
    "item_id": "'renamed'",
    "origin": "'information'",
    "domain": "'science'",
    "label": "'other'",
    "max_score": "3",
    "difficulty": "1",
    "steps": "[1]",
    "slope": "2",
    "guessing": "0.2",
    "scale_constant": "1.7",
    "codes": "[['1']]",
    "is_scaled": "false",
    "categories": "map_concat(categories, map {'content': 'other'})",
    "categories.format": "map_concat(categories, map {'format': 'other'})",
    "categories.is_routing": "map_concat(categories, map {'is_routing': 'true'})",
}
# The view digests these tables of `raw` directly, so a statement can change them.
SQL_CHANGES = {
    **{
        f"items:{name}": f"update raw.items set {name.split('.')[0]} = {value} where item_id = 'M100Q01'"
        for name, value in ITEM_CHANGES.items()
    },
    "surveys:study": "update raw.surveys set study = 'PISA'",
    "surveys:year": "update raw.surveys set year = 2012",
    "columns:used_as": "update raw.columns set used_as = 'skipped' where variable = 'escs'",
    "columns:reason": "update raw.columns set reason = 'other' where variable = 'escs'",
    "countries:name": "update raw.countries set name = 'other'",
    "countries:is_oecd": "update raw.countries set is_oecd = true",
    "findings:topic": "update raw.findings set topic = 'other'",
    "findings:finding": "update raw.findings set finding = 'other'",
    "strays:rows": "insert into raw.strays select survey, country, record_key from raw.records limit 1",
}


@dataclass
class Reload:
    """Loads a new version of one file, with `columns` assigned as by `DataFrame.assign`."""

    kind: str
    columns: dict
    options: dict


def create_increment(name):
    return {name: lambda table: table[name] + 1}


# The loaders digest these tables into raw.files, and into the key of a layout, so a load has to change them.
LOAD_CHANGES = {
    "records:weight": Reload("responses", create_increment("weight"), CODES),
    "records:sex": Reload("responses", {"sex": "female"}, CODES),
    "records:school_id": Reload("responses", {"school_id": lambda table: table.school_id + "x"}, CODES),
    "records:booklet": Reload("responses", {"booklet": lambda table: table.booklet.astype(str) + "x"}, CODES),
    "records:fay_weights": Reload("students", create_increment("W_FSTR1"), {}),
    "records:plausible_values": Reload("students", create_increment("PV1MATH"), {}),
    "records:code_keys": Reload("responses", {"M100Q01": lambda table: table.M100Q01.replace(1, 0)}, CODES),
    "wide:values": Reload("students", create_increment("escs"), {}),
    "variables:missing_codes": Reload("students", {}, {"missing": {"escs": [0]}}),
    "scales:domain": Reload("students", {f"PV{n}SCIE": lambda table: table.PV1MATH for n in range(1, 6)}, {}),
    "codes:status": Reload("responses", {}, {"omitted": 8, "not_reached": 9}),
}
# The same for a label in an SPSS file: its kind and column.
LABEL_CHANGES = {"variables:label": ("students", "escs"), "item_columns:label": ("responses", "M100Q01")}
# raw.files changes with each of those loads, and no model reads the other two.
TABLES_WITHOUT_CASES = {"files", "format", "models"}

# The graph shows `levels` as a reader of these. Its keys are surveys, which select official values and no scaling, and it
# takes from int_surveys only the study and year, which it also reads through int_level_cuts.
UNUSED_DEPENDENCIES = {
    (name, "levels") for name in ("stg_scalings", "int_scalings", "int_scaled_values", "int_surveys")
}
# These areas read int_items for an item's scoring, or for whether it routes, and not for its other descriptions.
UNAFFECTED_AREAS = {
    "items:label": {"calibration", "latent", "forms", "inclusion"},
    "items:categories": {"calibration", "latent", "forms", "inclusion"},
    "items:categories.is_routing": {"calibration", "latent"},
}


@pytest.fixture(scope="module")
def graph(small_warehouse):
    return DbtGraph(small_warehouse)


def read_table(small_warehouse, kind):
    table = pd.read_parquet(small_warehouse.parent / f"tables/{kind}.parquet")
    if kind == "responses":
        return table
    return table.filter(regex=r"^\w+$").assign(testlet_1=["a", "b"] * (len(table) // 2))


@pytest.fixture(scope="module")
def baseline_warehouse(small_warehouse, tmp_path_factory):
    """The small warehouse with SETTINGS, reduced to `raw`, the seeds, the staging views and the fingerprints view."""
    db = shutil.copy(small_warehouse, tmp_path_factory.mktemp("baseline") / "baseline.duckdb")
    with duckdb.connect(db) as connection:
        for kind, schema, name in connection.execute("""
            select kind, schema_name, name from intermediate.owned_relations
            where schema_name = 'main' or owner = 'background' or kind = 'table' and name ^@ 'int_'
        """).fetchall():
            connection.execute(f'drop {kind} {schema}."{name}"')
    for kind, options in (("students", {}), ("responses", CODES)):
        tables = {kind: {kind: read_table(small_warehouse, kind)}}
        warehouse.load(survey=SURVEY, **tables, **options, replace=True, db=db)
    with duckdb.connect(db) as connection:
        connection.execute("update raw.settings set document = ?", [json.dumps(SETTINGS)])
        connection.execute("insert into raw.countries values (?, 'S01', 'name', false)", [SURVEY])
        connection.execute("insert into raw.findings values (?, 'topic', 'finding', false)", [SURVEY])
    return db


def read_fingerprints(connection):
    return set(connection.sql("select area, key, fingerprint from intermediate.int_current_fingerprints").fetchall())


def compute_column_digests(connection, graph, node_ids):
    """Return a digest of the values of each column of the staging models `node_ids`, by node and column."""
    digests = {}
    for node_id in node_ids:
        row = connection.sql(
            f"select sum(hash(to_json(columns(*)))) as '\\0' from staging.{graph.models[node_id]['name']}"
        )
        digests |= {(node_id, column): digest for column, digest in zip(row.columns, row.fetchall()[0], strict=True)}
    return digests


def list_staging_models(graph, table=None):
    """Return the staging models, or those that read the `table` of `raw`."""
    node_ids = graph.find_descendants(f"source.ilsa_warehouse.raw.{table}") if table else graph.models
    return [node_id for node_id in node_ids if graph.models[node_id]["schema"] == "staging"]


@pytest.fixture(scope="module")
def check_readers(baseline_warehouse, graph):
    """Return a function that asserts that the changed warehouse of `connection` has stale readers."""
    with duckdb.connect(baseline_warehouse, read_only=True) as baseline:
        baseline_fingerprints = read_fingerprints(baseline)
        baseline_digests = compute_column_digests(baseline, graph, list_staging_models(graph))

    def find_readers(node_id):
        source = graph.models[node_id]["name"]
        tables = graph.find_reading_tables(node_id)
        return {table for table in tables if (source, graph.areas[table]) not in UNUSED_DEPENDENCIES}

    def check_case(connection, case, table=None):
        digests = compute_column_digests(connection, graph, list_staging_models(graph, table))
        readers = {
            reader
            for node_id, column in digests
            if digests[node_id, column] != baseline_digests[node_id, column] and column not in SURROGATE_KEYS
            for reader in find_readers(node_id)
            if column in graph.get_words(reader)
        }
        if case.startswith("wide:"):  # the post-hook of this model reads them, which dbt's graph does not show
            readers.add("model.ilsa_warehouse.int_variables")
        assert readers
        while indirect_readers := set().union(*map(find_readers, readers)) - readers:
            readers |= indirect_readers
        reading_areas = {graph.areas[reader] for reader in readers}
        stale_areas = {area for area, _, _ in read_fingerprints(connection) ^ baseline_fingerprints}
        assert reading_areas - stale_areas == UNAFFECTED_AREAS.get(case, set())

    return check_case


@pytest.fixture
def transaction(baseline_warehouse, check_readers):
    with duckdb.connect(baseline_warehouse) as connection:
        connection.begin()
        yield connection
        connection.rollback()


@pytest.mark.parametrize("case", SETTING_CHANGES)
def test_changing_a_setting_makes_its_readers_stale(transaction, check_readers, case):
    document = section = deepcopy(SETTINGS)
    *section_names, name = case.split(".")
    for section_name in section_names:
        section = section.setdefault(section_name, {})
    section[name] = SETTING_CHANGES[case]
    Settings.model_validate(document)
    transaction.execute("update raw.settings set document = ?", [json.dumps(document)])
    check_readers(transaction, case, "settings")


@pytest.mark.parametrize("case", SQL_CHANGES)
def test_updating_a_raw_table_makes_its_readers_stale(transaction, check_readers, case):
    transaction.execute(SQL_CHANGES[case])
    check_readers(transaction, case, case.split(":")[0].replace("items", "served_items"))


@pytest.mark.parametrize("case", LOAD_CHANGES)
def test_loading_changed_values_makes_their_readers_stale(
    small_warehouse, baseline_warehouse, check_readers, case, tmp_path
):
    db, change = shutil.copy(baseline_warehouse, tmp_path), LOAD_CHANGES[case]
    table = read_table(small_warehouse, change.kind).assign(**change.columns)
    warehouse.load(survey=SURVEY, **{change.kind: {change.kind: table}}, **change.options, replace=True, db=db)
    check_loaded_warehouse(db, baseline_warehouse, check_readers, case)


@pytest.mark.parametrize("case", LABEL_CHANGES)
def test_loading_a_changed_label_makes_its_readers_stale(
    small_warehouse, baseline_warehouse, check_readers, case, tmp_path
):
    db, (kind, column) = shutil.copy(baseline_warehouse, tmp_path), LABEL_CHANGES[case]
    pyreadstat.write_sav(read_table(small_warehouse, kind), tmp_path / "labelled.sav", column_labels={column: "label"})
    options = CODES if kind == "responses" else {}
    warehouse.load(survey=SURVEY, **{kind: tmp_path / "labelled.sav"}, **options, replace=True, db=db)
    check_loaded_warehouse(db, baseline_warehouse, check_readers, case)


def check_loaded_warehouse(db, baseline_warehouse, check_readers, case):
    """Undo the load's effect on the tables that have cases of their own, so that it cannot hide a missing dependency."""
    with duckdb.connect(db) as connection:
        connection.execute(f"attach '{baseline_warehouse}' as previous (read_only)")
        for table in ("countries", "findings", "columns"):
            connection.execute(f"delete from raw.{table}; insert into raw.{table} from previous.raw.{table}")
        check_readers(connection, case)


def test_every_raw_table_has_a_case(baseline_warehouse):
    with duckdb.connect(baseline_warehouse, read_only=True) as connection:
        names = connection.sql("select table_name from duckdb_tables() where schema_name = 'raw'").fetchall()
    tables = {"wide" if name.startswith("wide_") else name for (name,) in names}
    covered_tables = {case.split(":")[0] for case in (*SQL_CHANGES, *LOAD_CHANGES, *LABEL_CHANGES)}
    assert tables == covered_tables | TABLES_WITHOUT_CASES | {"settings"}


def test_every_setting_has_a_case():
    schema = Settings.model_json_schema()
    entry_names = {"surveys": SURVEY, "scalings": "s", "typologies": "t"}

    def list_settings(section, prefix):
        for name, field in section["properties"].items():
            field_type = field.get("anyOf", [field])[0]
            if name in entry_names:
                name, field_type = f"{name}.{entry_names[name]}", field_type["additionalProperties"]
            if "$ref" in field_type:
                yield from list_settings(schema["$defs"][field_type["$ref"].split("/")[-1]], f"{prefix}{name}.")
            else:
                yield prefix + name

    assert set(list_settings(schema, "")) == SETTING_CHANGES.keys()


def test_every_area_has_models_and_a_fingerprint_and_declares_the_areas_that_it_reads(graph, baseline_warehouse):
    assert set(graph.areas.values()) == AREAS.keys()
    with duckdb.connect(baseline_warehouse, read_only=True) as connection:
        assert {area for area, _, _ in read_fingerprints(connection)} == AREAS.keys()
    for node_id, area in graph.areas.items():
        for reader in graph.find_reading_tables(node_id):
            # The areas of the target `data` are always built together.
            assert area in add_upstream_areas([graph.areas[reader], "data"]), reader
