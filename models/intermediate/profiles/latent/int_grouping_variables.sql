-- Select the predictors of the latent mean, for the surveys that have a domain with a model other than pcm.

select survey, variable
from {{ select_stale_rows(ref('int_variables')) }}
join {{ ref('stg_profile_settings') }} using (survey)
semi join (select survey from {{ ref('int_domain_models') }} where model <> 'pcm') using (survey)
where list_contains([lower(name) for name in group_by], variable_key)
