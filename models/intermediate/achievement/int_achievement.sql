with variables as (
    {{ select_scale_variables() }}
),

group_members as (
    {{ select_country_members('variables') }}
)

select origin, survey, scale_key, scaling, domain, country, n, n_schools, mean, case when is_converged then mean_se end as mean_se,
    sd, case when is_converged then sd_se end as sd_se
from ({{ estimate_means(select_domain_observations('group_members', 'variables'), ['group_key', 'variable_index']) }})
join (select distinct group_key, country from group_members) using (group_key)
join variables using (variable_index)
