-- Select the domains and countries whose profiles depend on a fit that did not converge. They get no standard errors or
-- tests.
select survey, domain_key, country
from {{ select_stale_rows(ref('int_profile_inclusion')) }}
join {{ ref('int_domain_models') }} using (survey, domain)
semi join (from {{ ref('int_calibrations') }} where not converged) using (survey, domain)
union
select survey, domain_key, country from {{ select_stale_rows(ref('int_latent_distributions')) }} where not converged
