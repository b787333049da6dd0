-- A booklet is identified by the testlets of the student's path, else by the assigned booklet, else by the set of items.
with booklets as (
    select survey, domain_key, booklet_key, count(*) as n_items, max(count(*)) over (partition by domain_key) as max_item_count
    from {{ select_stale_rows(ref('int_booklet_items')) }}
    semi join (from {{ ref('int_domain_designs') }} where is_profiled) using (domain_key)
    group by survey, domain_key, booklet_key
),

sizes as (
    select domain_key, booklet_key, count(*) as n_students, min(student_key) as student_key, bool_or(is_paper) as is_paper
    from {{ select_stale_rows(ref('int_student_scores')) }}
    group by domain_key, booklet_key
),

named_booklets as (
    select
        booklets.*,
        n_students,
        coalesce(is_routed, false) as is_adaptive,
        coalesce(
            array_to_string(testlets, ' > '),
            booklet,
            'pattern ' || row_number() over (partition by domain_key order by booklet is not null, n_students desc, booklet_key)
        ) as name,
        is_paper and not bool_and(is_paper) over (partition by domain_key, booklet, mode) as has_digital_counterpart,
        concat_ws(', ', 'mode ' || mode, if(has_digital_counterpart, 'paper', null), 'science form ' || science_form, if(is_routed, 'adaptive', null)) as details
    from booklets
    join sizes using (domain_key, booklet_key)
    join {{ ref('int_students') }} using (survey, student_key)
    left join (from {{ select_stale_rows(ref('int_student_paths')) }} where path_key is not null) using (survey, student_key, domain_key)
)

select
    survey,
    domain_key,
    booklet_key,
    if(count(*) over (partition by domain_key, name) > 1 and details <> '', name || ' (' || details || ')', name) as booklet,
    is_adaptive,
    n_items,
    n_students,
    n_items >= min_booklet_share * max_item_count - 1e-9 as is_long_enough
from named_booklets join {{ ref('stg_profile_settings') }} using (survey)
