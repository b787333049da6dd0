{{ config(materialized='table_macro', meta={'parameters': ['_students', '_variable', 'group_by := null', 'bins := null']}) }}

{% set spec = create_estimate_spec(contrast='_variable', key_columns=['value', 'label']) %}
{% set relations = spec.relations %}
{% set max_row_count = 100000 %}

{% set statistic_sql %}
    with class_totals as (
        select group_key, contrast_key, class_key, coalesce(draw, 1) as draw, sum(share) as n, sum(unit) as weight_sum
        from {{ relations.members }} where contrast_value is not null
        group by all
    ),

    shares as materialized (
        {{ estimate_shares('class_totals', ['group_key'], 'contrast_key', design=relations) }}
    ),

    -- A value of the survey that no student of a group has is 0%, which counts in an average of countries.
    survey_values as (
        select survey, contrast_key, any_value(contrast_value) as value, row_number() over (order by any_value(contrast_value)) as position,
            case when min(label) = max(label) then min(label) end as common_label
        from {{ relations.contrast_values }} where contrast_value is not null
        group by survey, contrast_key
    )

    select group_key, 1 as variable_index, 'percent' as statistic, survey_values.value as value, coalesce(label, common_label) as label, position,
        coalesce(percent, 0) as estimate, case when percent is not null then percent_se when has_se then 0 end as se,
        bases.n as n, bases.n_schools as n_schools
    from (select group_key, n, n_schools, count(percent_se) > 0 as has_se from shares group by all) as bases
    join {{ relations.groups }} using (group_key)
    join survey_values using (survey)
    left join {{ relations.contrast_values }} using (survey, country, contrast_key)
    left join shares using (group_key, contrast_key)
{% endset %}

{% set row_count_check %}
    select 'The result would have ' || value_count || ' values in each of ' || group_count || ' groups, and the limit is {{ max_row_count }} rows. '
        || 'Recode the variable, or select fewer countries.'
    from (select count(distinct contrast_key) as value_count from {{ relations.contrast_values }}),
        (select count(*) as group_count from (select distinct survey, country, grouping_values from {{ relations.students }}))
    where value_count * group_count > {{ max_row_count }}
{% endset %}

with
{{ resolve_inputs(spec) }},
{{ validate_inputs(spec, [row_count_check]) }},
{{ group_students(spec) }},
-- The result reports the contrast column as its variable.
"#reported_variables" as materialized (
    select survey, 1 as variable_index, column_name as variable, null::bigint as scale_key,
        case when is_by_draw then {{ get_draws_scaling_name() }} end as scale_name, is_by_draw, true as is_converged, null::varchar[] as conditioned_on
    from (select survey, count(draw) > 0 as is_by_draw from {{ relations.students }} group by survey), {{ relations.names }}
    where {{ normalize_identifier('name') }} = {{ normalize_identifier(to_name_list('_variable') ~ '[1]') }}
)
from (with {{ compute_estimates(spec, statistic_sql) }} {{ format_estimate_result(spec, variables='"#reported_variables"') }})
