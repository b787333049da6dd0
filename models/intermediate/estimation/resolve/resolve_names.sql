{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_input')}) }}

{% set spec = get_stage_spec() %}

with first_row as (
    select
        {{ list_column_names() }} as column_names,
        list_value(unpack(typeof(columns(*)))) as column_types,
        string_split("#suggestions", chr(10)) as suggestions
    from query_table(_input) limit 1
),

requested_names as (
    select *, unnest({{ deduplicate_names(spec.columns) }}) as name, unnest(suggestions) as suggestion
    from first_row, (select list_value(unpack(count(columns(*)))) as value_counts from query_table(_input))
)

select
    name,
    list_position({{ normalize_identifiers(spec.variables) }}, identifier) as variable_index,
    list_contains({{ normalize_identifiers(spec.grouping_columns) }}, identifier) as is_grouping,
    list_contains({{ normalize_identifiers(spec.bin_columns) }}, identifier) as is_binned,
    column_names[column_index] as column_name,
    column_types[column_index] as column_type,
    value_counts[column_index] as value_count,
    nullif(suggestion, '') as suggestion
from (
    select *, {{ normalize_identifier('name') }} as identifier, list_position({{ normalize_identifiers('column_names') }}, identifier) as column_index
    from requested_names
)
-- "#suggestions" has one line even if no name was requested.
where name is not null
