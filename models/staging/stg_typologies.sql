-- Select the typologies of the settings. If the key `typologies` is absent, each survey and country with two or more
-- domains gets one.
with sources as (
    -- List the sources of each country's plausible values. The default is the official values, else the country's first
    -- scaling.
    select survey, country, 'official' as scaling, count(distinct domain) filter (domain in (from {{ ref('main_domains') }})) > 1 as is_multidimensional
    from {{ ref('stg_scales') }} join {{ ref('stg_files') }} using (survey, kind, layout_key)
    group by survey, country
    union all
    select survey, unnest(countries), scaling, is_multidimensional from {{ ref('stg_scalings') }}
),

default_entries as (
    select survey || '-' || country as name, survey, '{}'::json as entry, [country] as countries
    from sources, {{ source('raw', 'settings') }}
    where is_multidimensional and not json_exists(document, '/typologies')
    group by survey, country
),

entries as (
    select * from ({{ select_named_entries('typologies') }})
    union all
    select * from default_entries
)

select
    name as typology,
    survey,
    countries,
    coalesce(entry ->> 'scaling', (
        select arg_min(scaling, (not is_multidimensional, scaling <> 'official', scaling)) from sources
        where sources.survey = entries.survey and list_contains(countries, country)
    )) as scaling,
    {{ select_entry_settings({
        'domains': ['varchar[]', 'null'],
        'draw': ['integer', '1'],
        'weighted': ['boolean', 'true'],
        'k': ['integer', 'null'],
        'max_k': ['integer', '20'],
        'variances': ['varchar', "'equal'"],
        'bootstrap': ['integer', '0'],
        'describe_by': ['varchar[]', "['sex']"],
    }) }},
    coalesce(map_entries(from_json(entry -> 'only', '"map(varchar, varchar[])"')), []) as conditions,
    coalesce({{ get_setting("'/references'", 'varchar[]', 'entry') }}, []) as compare_with
from entries, {{ source('raw', 'settings') }}
