-- If most of a country's items were calibrated on that country alone, its excess percentages are near 0 by construction.
-- Countries below the minimum student count are not counted as a second country.
with item_countries as (
    select survey, domain, item_id, unnest(countries) as country from {{ select_stale_rows(ref('int_calibrations')) }}
),

items as (
    select
        survey,
        domain,
        country,
        source = 'calibrated' and count(*) filter (n_students >= {{ get_min_student_count() }}) over (partition by survey, item_id) < 2 as is_single_country
    from item_countries
    join {{ ref('int_item_parameters') }} using (survey, domain, item_id)
    join {{ ref('int_profile_inclusion') }} using (survey, domain, country)
)

select survey, domain, {{ generate_surrogate_key('survey', 'domain') }} as domain_key, country
from items
group by survey, domain, country
having avg(is_single_country::integer) > 0.5
