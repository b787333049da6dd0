with categories as (
    select distinct survey, domain_key, categorization_key, category_key, categorization, category
    from {{ select_stale_rows(ref('int_profile_items')) }}
),

groupings as (
    select survey, list(variable) as group_by, list(variable) filter (is_continuous) as in_quartiles
    from (select distinct survey, variable, is_continuous from {{ select_stale_rows(ref('int_student_groups')) }})
    group by survey
)

select
    survey,
    domain,
    categorization,
    category,
    domain_key,
    categorization_key,
    category_key,
    row_number() over (partition by categorization_key order by category) - 1 as category_number,
    count(*) over (partition by categorization_key) as n_categories,
    models.model,
    parameter_source,
    alpha,
    coalesce(groupings.group_by, []) as group_by,
    coalesce(in_quartiles, []) as in_quartiles
from categories
join {{ ref('int_domain_models') }} as models using (survey, domain_key)
join {{ ref('stg_profile_settings') }} using (survey)
left join groupings using (survey)
