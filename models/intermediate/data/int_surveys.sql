select
    survey,
    study,
    year,
    coalesce(n_countries, 0) as n_countries,
    coalesce(n_students, 0) as n_students,
    coalesce(n_items, 0) as n_items,
    variance_method
from {{ select_stale_rows(ref('stg_surveys')) }}
left join (
    select
        survey,
        count(*) as n_countries,
        sum(n_students)::bigint as n_students,
        string_agg(distinct variance_method, ', ' order by variance_method) as variance_method
    from {{ ref('int_countries') }}
    group by survey
) using (survey)
left join (select survey, count(*) as n_items from {{ ref('int_items') }} group by survey) using (survey)
