select
    survey,
    domain,
    country,
    count(*) as n_students,
    {% for outcome in ['short_booklet', 'too_many_missing', 'extreme_score', 'included'] %}
        count(*) filter (outcome = '{{ outcome }}') as n_{{ outcome }},
    {% endfor %}
    100 * n_included / nullif(n_students - n_short_booklet, 0) as percent_included
from {{ select_stale_rows(ref('int_student_forms')) }}
join {{ ref('int_domain_models') }} using (survey, domain_key)
group by survey, domain, country
