{{ config(meta={'batched_by': 'country'}) }}

with variables as (
    {{ select_scale_variables() }}
),

group_members as (
    {{ select_country_members('variables') }}
)

select origin, survey, scale_key, scaling, domain, country, statistic, position, estimate, case when is_converged then se end as se, n, n_schools
from ({{ estimate_in_python('replicate_percentiles', 'group_members', 'variables', percents=get_default_percents()) }})
join (select distinct group_key, country from group_members) using (group_key)
join variables using (variable_index)
