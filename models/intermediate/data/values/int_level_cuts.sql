-- A score's level follows from the number of cuts at or below it. A sub-domain uses the cuts of its domain.
with scales as (
    select distinct survey, domain, scale_key, publisher from {{ select_stale_rows(ref('int_official_scales')) }}
)

select
    survey,
    domain,
    scale_key,
    scales.publisher,
    lowest_level::integer as lowest_level,
    string_split(cuts.cuts, ' ')::double[] as cuts,
    coalesce(string_split(lower_cuts, ' ')::double[], []) as lower_cuts
from scales
join {{ ref('stg_surveys') }} using (survey)
join {{ ref('level_cuts') }} as cuts on cuts.publisher = scales.publisher and subject in ('all', split_part(domain, '_', 1))
    and coalesce(year, 9999) between first_year and last_year
