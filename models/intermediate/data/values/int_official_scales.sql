-- depends_on: {{ ref('int_fingerprints') }}
select
    survey,
    country,
    domain,
    {{ generate_surrogate_key('survey', "'official'", 'domain') }} as scale_key,
    publisher,
    file_key,
    first_position,
    n_draws,
    count(*) over (partition by survey, country, domain) as n_files
from {{ select_stale_rows(ref('stg_scales')) }} join {{ ref('stg_files') }} using (survey, kind, layout_key)
where kind in ('responses', 'students')
