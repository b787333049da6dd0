select
    survey,
    surveys.study,
    year,
    coalesce(jackknife, 'jackknife_full') as jackknife,
    item_model,
    coalesce(is_design_known, true) as is_design_known,
    coalesce(string_split(adaptive_domains, ' '), []) as adaptive_domains
from {{ source('raw', 'surveys') }} as surveys
left join {{ ref('cycles') }} as cycles
    on cycles.study = surveys.study and coalesce(year, -1) between coalesce(first_year, -1) and coalesce(last_year, -1)
