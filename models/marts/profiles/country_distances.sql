select survey, domain, base.name as country, other.name as other_country, list_distance(base.coordinates, other.coordinates) as distance
from {{ ref('int_country_map') }} as base
join {{ ref('int_country_map') }} as other using (survey, domain)
where base.name <> other.name
order by survey, domain, country, distance, other_country
