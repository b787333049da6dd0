with groups as (
    select student_key, class_key, unit, '' as value from {{ select_stale_rows(ref('int_students')) }}
),

categories as (
    select * from {{ select_stale_rows(ref('int_profile_categories')) }}
),

self_calibrated as (
    select domain_key, country, '' as value from {{ ref('int_self_calibrated') }}
)

select * exclude (value) from ({{ estimate_excess_percentages(select_stored_profiles('groups', 'categories'), 'categories', excluded_groups='self_calibrated') }})
