-- Select the scalings of the settings. If the key `scalings` is absent, each survey with responses and no plausible values
-- gets one.
with surveys as (
    select
        survey,
        list(distinct country order by country) filter (responses_digest is not null) as response_countries,
        count(values_digest) > 0 as has_values
    from {{ ref('stg_files') }}
    group by survey
),

domains as (
    select survey, count(distinct coalesce(items.domain, columns.domain, 'test')) > 1 as has_several_domains
    from {{ ref('stg_item_columns') }} as columns
    left join (select item_key, domain from {{ ref('stg_items') }} where origin = 'table') as items using (item_key)
    group by survey
),

entries as (
    select * from ({{ select_named_entries('scalings') }})
    union all
    select survey, survey, '{}'::json, response_countries
    from surveys, {{ source('raw', 'settings') }}
    where not has_values and not json_exists(document, '/scalings')
)

select
    name as scaling,
    survey,
    list_sort(list_intersect(entries.countries, response_countries)) as countries,
    {{ select_entry_settings({
        'dimensions': ['varchar', "'domain'"],
        'model': ['varchar', "'pcm'"],
        'anchored': ['boolean', 'false'],
        'conditioning': ['varchar[]', 'null'],
        'draws': ['integer', '5'],
        'mean': ['double', '300'],
        'sd': ['double', '100'],
    }) }},
    case dimensions when 'domain' then has_several_domains else dimensions <> 'single' end as is_multidimensional
from entries join surveys using (survey) join domains using (survey), {{ source('raw', 'settings') }}
where list_has_any(entries.countries, response_countries)
