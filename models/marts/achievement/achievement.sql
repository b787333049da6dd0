select survey, scaling, domain, country, n, n_schools, mean, mean_se as se, sd, sd_se, percentiles.* exclude (scale_key, country)
from {{ ref('int_achievement') }}
join (
    select scale_key, country
        {% for percent in get_default_percents() %}, any_value(estimate) filter (where statistic = 'p{{ percent }}') as p{{ percent }} {% endfor %}
    from {{ ref('int_percentiles') }}
    group by scale_key, country
) as percentiles using (scale_key, country)
order by survey, scaling, domain, country
