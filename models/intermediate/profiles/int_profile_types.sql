-- `type` is a bit mask: bit c is set if the score on the category with the c-th lowest key is above its expectation.
with categories as (
    select * from {{ select_stale_rows(ref('int_profile_categories')) }} where n_categories <= 5
),

categorizations as (
    select survey, domain, categorization, categorization_key, list({'name': category, 'bit': bit} order by category) as names
    from (select *, row_number() over (partition by categorization_key order by category_key) - 1 as bit from categories)
    group by all
),

items as (
    select * from {{ ref('int_profile_items') }} semi join categories using (category_key)
),

students as (
    select included.*, student_key as row_key, hash(included.country) as group_key, weight
    from {{ select_stale_rows(ref('int_included_students')) }} as included
    anti join {{ ref('int_self_calibrated') }} using (domain_key, country)
    join {{ ref('int_students') }} using (student_key)
),

counts as (
    select *, sum(observed) over all_types as n, sum(observed_weight) over all_types as weight
    from ({{ call_profile_function('profile_type_counts', 'students', 'items') }})
    window all_types as (partition by categorization_key, group_key)
)

select
    survey,
    domain,
    categorization,
    array_to_string([entry.name || if((type >> entry.bit) & 1 = 1, ' +', ' -') for entry in names], ', ') as profile_type,
    country,
    n::bigint as n,
    observed::bigint as observed,
    expected,
    100 * (observed_weight - expected_weight) / nullif(weight, 0) as ep
from counts
join categorizations using (survey, categorization_key)
join {{ ref('int_countries') }} using (survey)
where group_key = hash(country) and expected > 0
