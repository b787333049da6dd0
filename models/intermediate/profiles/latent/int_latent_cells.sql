-- The students of a cell have the same country and values of the grouping variables, and so share a latent distribution.

with groups as (
    select student_key, list_sort(list(to_json([variable, value])::varchar)) as groups
    from {{ select_stale_rows(ref('int_student_groups')) }}
    group by student_key
)

select
    survey,
    country,
    student_key,
    weight,
    coalesce(groups, []) as groups,
    (hash(country, groups) >> 1)::bigint as cell_key
from {{ select_stale_rows(ref('int_students')) }}
semi join (select survey from {{ ref('int_domain_models') }} where model <> 'pcm') using (survey)
left join groups using (student_key)
