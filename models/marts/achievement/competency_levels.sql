-- PISA's levels below 1a are merged into level 0, whose percentage is 100 minus the percentage at or above level 1.
with levels as not materialized (
    select * from {{ ref('int_competency_levels') }}
)

select survey, domain, country, level, replace(label, '1a', '1') as label, n, n_schools, percent, percent_se as se,
    percent_at_or_above, percent_at_or_above_se as at_or_above_se, lower_cut
from levels
where level >= 1
union all
select survey, domain, country, 0, 'below level 1', n, n_schools, 100 - percent_at_or_above, percent_at_or_above_se,
    100, 0 * percent_at_or_above_se, null
from levels
where level = 1 and lower_cut is not null
order by survey, domain, country, level
