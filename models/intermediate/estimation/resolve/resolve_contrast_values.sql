{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_students', '_labels')}) }}

{% set spec = get_stage_spec() %}

with contrast_values as (
    select distinct survey, country, contrast_value, null::integer as bin
    from query_table(_students)
    where not {{ spec.is_contrast_binned }} or contrast_value is null
    union all
    select survey, country, null, unnest(range(1, least({{ spec.bins }}::bigint, {{ get_max_bin_count() }}) + 1))::integer
    from (select distinct survey, country from query_table(_students) where {{ spec.is_contrast_binned }} and bin_value is not null)
)

select survey, country, contrast_value, value, {{ generate_contrast_key(spec) }} as contrast_key, label
from (select *, coalesce(bin::varchar, {{ format_code('contrast_value') }}) as value from contrast_values)
left join (
    select survey, country, value, label from query_table(_labels)
    where variable_key = lower({{ spec.contrast_columns }}[1]) and not {{ spec.is_contrast_binned }}
) using (survey, country, value)
