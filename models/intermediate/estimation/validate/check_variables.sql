{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_students', '_names', '_variables')}) }}

{% set spec = get_stage_spec() %}

{% set scaling_check %}
    select survey || ' has no scaling ' || {{ spec.scaling }} || '. It has ' || coalesce({{ format_truncated_list('scaling') }}, 'none') || '.'
    from (select distinct survey from query_table(_students) where {{ spec.scaling }} is not null)
    left join {{ ref('int_scales') }} using (survey)
    group by survey
    having not coalesce(bool_or(lower(scaling) = lower({{ spec.scaling }})), false)
{% endset %}

{% set domain_name_check %}
    select column_name || ' is both a variable and a domain of ' || survey || '. For the variable, give the column an alias. '
        || 'For the domain, remove the column from the relation.'
    from (from query_table(_names) where variable_index is not null and column_name is not null)
    join (select survey, variable_key from {{ ref('int_variables') }}) on variable_key = lower(name)
    semi join (select survey, lower(domain) as variable_key from {{ ref('int_scales') }}) using (survey, variable_key)
    semi join query_table(_variables) using (survey, variable_index)
{% endset %}

{% set draw_range_check %}
    select variable || ' has ' || draw_count || ' plausible values in ' || survey || ', but the column draw has the value ' || draw || '.'
    from (select survey, country, unnest([min(draw), max(draw)]) as draw from query_table(_students) where draw is not null group by survey, country)
    join query_table(_variables) using (survey)
    join (
        select scale_key, max(len(draws)) as draw_count from {{ ref('int_plausible_values') }}
        semi join (from query_table(_variables) where is_by_draw) using (scale_key)
        group by scale_key
    ) using (scale_key)
    where draw not between 1 and draw_count
{% endset %}

{{ select_first_error([scaling_check, domain_name_check, draw_range_check]) }}
