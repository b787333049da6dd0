with common_categories as (
    select survey, domain, categorization, category, country, ep
    from {{ select_stale_rows(ref('int_excess_percentages')) }}
    join {{ ref('int_profile_categories') }} using (survey, domain, categorization, category)
    -- In a categorization with two categories, each is redundant given the other, so only the first is used.
    where se is not null and (n_categories > 2 or category_number = 0)
    qualify count(*) over (partition by survey, domain, categorization, category)
        = count(distinct country) over (partition by survey, domain)
),

countries as (
    select survey, domain, country, list(ep order by categorization, category) as coordinates
    from common_categories
    group by survey, domain, country
),

domains as (
    select survey, domain, list({'name': country, 'coordinates': coordinates}) as points
    from countries
    group by survey, domain
    having count(*) >= 4
),

maps as (
    select survey, domain, map_points(points) as points from domains
)

select *
from (select survey, domain, unnest(points, max_depth := 2) from maps)
join (select survey, domain, country as name, coordinates from countries) using (survey, domain, name)
