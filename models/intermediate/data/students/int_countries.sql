with countries as (
    select
        survey,
        country,
        count(*) as n_students,
        any_value(variance_method) as variance_method,
        any_value(has_weights) as has_weights,
        any_value(has_any_replicates) as has_any_replicates,
        any_value(has_all_schools) as has_all_schools
    from {{ select_stale_rows(ref('int_students')) }}
    group by survey, country
),

designs as (
    select survey, country, variance_factor, uses_first_draw, is_linearised, count(*) as n_replicates
    from {{ select_stale_rows(ref('int_replicates')) }}
    group by all
)

select * from countries join designs using (survey, country)
