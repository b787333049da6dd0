-- Labels from the loaded files take precedence over the seed.
select
    survey,
    country,
    coalesce(file_labels.name, participants.name || coalesce(' (grade ' || code_grade || ')', ''), country) as name,
    iso3,
    coalesce(file_labels.is_oecd, oecd_from <= coalesce(year, 9999), false) as is_oecd,
    is_benchmarking
from ({{ describe_participants(select_stale_rows(ref('int_countries'))) }}) as participants
left join {{ ref('stg_countries') }} as file_labels using (survey, country)
