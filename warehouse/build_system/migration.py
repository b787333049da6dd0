"""Creates the state tables, and converts those of releases up to 0.2.0. No other module knows the old tables.

Those releases had `build_ledger` for `build_state` and, from 0.2.0, `build_seal` for `catalog_snapshot`. They did not
record ownership, so it is inferred here once. The lists of names describe those releases, and must not be updated.
"""

import duckdb

from warehouse.build_system.state_tables import STATE_TABLES_DDL, has_table

_LEGACY_BUILD_STATE = (
    "(select model, area, key, fingerprint, program as code_fingerprint, built_at, is_tested"
    " from intermediate.build_ledger)"
)

_LEGACY_MAIN_NAMES = """
    achievement achievement_by achievement_gap booklet_items booklets cluster_agreement cluster_assignments
    cluster_backgrounds cluster_draws cluster_profiles cluster_quality cluster_selection combined
    competency_levels correlations countries country_average country_differences country_distances
    country_labels country_map ep_by ep_gap estimates excess_percentages gaps item_categories item_parameters
    item_residuals items latent_correlations level_patterns levels loaded_columns logistic_regression means
    notes percentages percentiles plausible_values profile_analysis profile_inclusion profile_types ranks
    regression replicate_weights responses scaling_fit student_profiles students surveys trend trends typologies
    variables variance_components
"""
_LEGACY_INTERNAL_VIEWS = """
    stg_codes stg_columns stg_countries stg_files stg_findings stg_item_columns stg_items stg_path_variables
    stg_profile_settings stg_records stg_scales stg_scalings stg_surveys stg_typologies stg_variables
    int_current_fingerprints int_partition_rules int_plausible_values int_scales
"""
_LEGACY_UNCOMMENTED_TABLES = """
    int_fingerprints int_program
    country_codes cycles level_cuts link_errors main_domains path_variables tested_grades variance_factors
"""
_LEGACY_BACKGROUND_MACROS = (
    "background_label_locations background_relation background_has_labels #is_student_data_frame"
)

_INFER_OWNERSHIP = r"""
insert into intermediate.owned_relations
with relations as (
    select
        *,
        regexp_matches(definition, '(intermediate|staging|raw)"?\.|"#rows"') as reads_results,
        -- build_seal stored this digest. It has no rows for what a partial dbt run created.
        md5(concat(comment, reads_results and kind <> 'table')) as digest
    from intermediate.current_catalog
),
classified as (
    select relations.*, case
        when seal.digest <> relations.digest then null
        when seal.is_own then 'user_model'
        when kind = 'table' and schema_name = 'intermediate' and name ^@ 'background/'
            or kind = 'view' and schema_name = 'main' and name ^@ 'background_' and comment is not null
                and definition like '%intermediate.int_students AS roster%'
            or kind = 'macro' and schema_name in ('main', 'intermediate') and list_contains($background_macros, name)
            then 'background'
        when seal.digest = relations.digest
            -- The comment of an incremental table was the fingerprint of the code.
            or kind = 'table' and schema_name = 'intermediate' and (
                list_contains($uncommented_tables, name)
                or name ^@ 'int_' and regexp_full_match(comment, '[0-9a-f]{16}|0\.1\.0 .*')
            )
            or kind <> 'table' and reads_results and (
                schema_name = 'main' and list_contains($main_names, name) and comment is not null
                or schema_name in ('staging', 'intermediate') and list_contains($internal_views, name)
            )
            then 'project'
        when schema_name = 'main' and not is_macro
            and name in (select lower(parse_filename(path, true)) from raw.models where path like '%.sql')
            then 'user_model'
    end as inferred_owner
    from relations left join intermediate.build_seal as seal using (schema_name, name, kind)
)
select schema_name, name, kind, inferred_owner, comment, definition_digest, version()
from classified where inferred_owner is not null
"""


def prepare_state_tables(connection: duckdb.DuckDBPyConnection) -> None:
    """Create the state tables if they are absent, and replace those of an earlier release, in one transaction.

    Args:
        connection: A writable connection to a warehouse whose `raw` schema has the current format.
    """
    connection.begin()
    connection.execute(STATE_TABLES_DDL)
    if _has_legacy_tables(connection):
        _migrate_legacy_tables(connection)
    connection.commit()


def get_build_state_relation(connection: duckdb.DuckDBPyConnection) -> str:
    """Return SQL for a relation with the columns of `build_state`, for readers that cannot migrate the warehouse."""
    return _LEGACY_BUILD_STATE if _has_legacy_tables(connection) else "intermediate.build_state"


def _has_legacy_tables(connection: duckdb.DuckDBPyConnection) -> bool:
    return has_table(connection, "intermediate", "build_ledger")


def _migrate_legacy_tables(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(
        """
        create table if not exists intermediate.build_seal (
            schema_name varchar, name varchar, kind varchar, digest varchar, is_own boolean
        )
        """
    )
    names = {
        "main_names": _LEGACY_MAIN_NAMES,
        "internal_views": _LEGACY_INTERNAL_VIEWS,
        "uncommented_tables": _LEGACY_UNCOMMENTED_TABLES,
        "background_macros": _LEGACY_BACKGROUND_MACROS,
    }
    connection.execute(_INFER_OWNERSHIP, {parameter: text.split() for parameter, text in names.items()})
    # The new tables already have rows if an earlier release has built the warehouse after this one.
    connection.execute(
        f"""
        delete from intermediate.catalog_snapshot;
        delete from intermediate.build_state;
        insert into intermediate.build_state from {_LEGACY_BUILD_STATE};
        drop view if exists intermediate.build_catalog;
        drop table intermediate.build_seal;
        drop table intermediate.build_ledger
        """
    )
