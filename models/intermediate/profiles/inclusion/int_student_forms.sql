with scores as (
    select * from {{ select_stale_rows(ref('int_student_scores')) }}
    semi join (from {{ ref('int_domain_designs') }} where is_profiled) using (domain_key)
),

reached_counts as (
    select domain_key, booklet_key, administered_key, form_key, count(*) as n_reached
    from (from {{ select_stale_rows(ref('int_pattern_items')) }} where is_in_form)
    join (select distinct domain_key, booklet_key, administered_key, form_key from scores) using (domain_key, administered_key, form_key)
    semi join {{ ref('int_booklet_items') }} using (domain_key, booklet_key, item_key)
    group by domain_key, booklet_key, administered_key, form_key
)

select
    survey,
    country,
    student_key,
    domain_key,
    form_key,
    path_key,
    score,
    case
        when not coalesce(is_long_enough, false) then 'short_booklet'
        when form_key = 0 or n_items - coalesce(n_reached, 0) > max_missing then 'too_many_missing'
        when score < min_correct or score > max_score - min_errors then 'extreme_score'
        else 'included'
    end as outcome
from scores
join {{ ref('stg_profile_settings') }} using (survey)
left join {{ ref('int_booklets') }} using (survey, domain_key, booklet_key)
left join reached_counts using (domain_key, booklet_key, administered_key, form_key)
where administered_key <> 0 or n_items is not null
