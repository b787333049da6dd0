{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_input', '_students', '_names')}) }}

{% set spec = get_stage_spec() %}

-- The scales of the named scaling. By default these are the official ones, or else those of the survey's only scaling.
with scales as (
    from {{ ref('int_scales') }}
    qualify coalesce(
        lower(scaling) = lower({{ spec.scaling }}),
        scaling = 'official' or min(scaling) over (partition by survey) = max(scaling) over (partition by survey)
    )
)

select
    surveys.survey as survey,
    variable_index,
    coalesce(column_name, domain) as variable,
    scale_key,
    coalesce(scaling, case when is_by_draw then {{ get_draws_scaling_name() }} end) as scale_name,
    is_by_draw,
    coalesce(is_converged, true) as is_converged,
    conditioned_on,
    case when variable_index >= {{ spec.first_category_index }} and {{ is_category_type('column_type') }} then categories[variable_index] end as categories
from (select survey, count(draw) > 0 as is_by_draw from query_table(_students) group by survey) as surveys
cross join (from query_table(_names) where variable_index is not null)
cross join ({{ select_variable_categories(spec, '_input') }})
-- A column of the relation takes precedence over a domain of the same name.
left join scales on column_name is null and scales.survey = surveys.survey and lower(domain) = lower(name)
where variable is not null
