-- An expected profile depends on the form, the path and the score, and for models other than pcm on the latent
-- distribution.
with student_distributions as (
    select student_key, domain_key, mean, sd
    from {{ select_stale_rows(ref('int_latent_cells')) }}
    join {{ ref('int_latent_distributions') }} using (survey, country, cell_key)
)

select survey, country, student_key, domain_key, form_key, path_key, score, mean, sd
from {{ select_stale_rows(ref('int_student_forms')) }}
join {{ ref('int_domain_models') }} using (survey, domain_key)
left join student_distributions using (student_key, domain_key)
where outcome = 'included' and (model = 'pcm' or sd is not null)
