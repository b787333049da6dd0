{{ config(meta={'area': 'background'}) }}
-- depends_on: {{ ref('int_fingerprints') }}

with inconsistent_variables as (
    select * from {{ select_stale_rows(ref('stg_variables')) }}
    where cardinality(value_labels) > 0
    qualify count(distinct value_labels::varchar) over (partition by survey, variable_key) > 1
),

labels as (
    select survey, variable_key, country, entry.key as value, arg_min(entry.value, precedence) as label,
        bool_or(list_contains(missing_codes, entry.key)) as is_missing
    from (select survey, variable_key, layout_key, precedence, missing_codes, unnest(map_entries(value_labels)) as entry from inconsistent_variables)
    join (select distinct layout_key, country from {{ ref('stg_files') }}) using (layout_key)
    group by survey, variable_key, country, entry.key
)

select
    * exclude (is_missing),
    not bool_or(is_missing) over codes and count(distinct regexp_replace(lower(label), '[^\pL\pN]', '', 'g')) over codes > 1
        as differs_by_country
from labels
window codes as (partition by survey, variable_key, value)
