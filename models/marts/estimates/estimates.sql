select
    survey,
    country,
    domain as variable,
    statistic,
    level,
    label,
    estimate,
    se,
    n,
    n_schools,
    scaling,
    link_shifts
from (
    {{ unpivot_statistics(ref('int_achievement'), ['mean', 'sd']) }}
    union all by name
    select * replace (2 + position as position) from {{ ref('int_percentiles') }}
    union all by name
    select * replace (100 + position as position), 'official' as scaling from ({{ unpivot_level_shares(ref('int_competency_levels')) }})
)
order by survey, country, scaling, variable, position
