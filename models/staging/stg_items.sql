-- The loaders check that files of one origin agree. A workbook applies only to surveys with responses in the publisher's
-- coding.
with applicable_items as (
    select * from {{ source('raw', 'served_items') }}
    where origin = 'table' or survey in (
        select survey from {{ source('raw', 'files') }} where coding in ('iea', 'credit') and kind = 'responses'
    )
),

-- Annex A may omit the final letter of an item id, which denotes the scoring method: CMA112Q02 for CMA112Q02S.
short_names as (
    select survey, upper(item_id)[:-2] as short_name, min(item_id) as full_name
    from {{ ref('stg_item_columns') }}
    where coding = 'credit' and upper(item_id)[-1] in ('S', 'C')
        and (survey, upper(item_id)[:-2]) not in (select survey, upper(item_id) from {{ ref('stg_item_columns') }})
    group by survey, short_name
),

keyed_items as (
    select
        applicable_items.* replace (coalesce(full_name, item_id) as item_id),
        {{ generate_surrogate_key('applicable_items.survey', 'upper(coalesce(full_name, item_id))') }} as item_key,
        (difficulty is null, is_linking, file_name) as precedence
    from applicable_items
    left join short_names on origin <> 'table' and short_names.survey = applicable_items.survey and short_name = upper(item_id)
),

categories as (
    select origin, item_key, map_from_entries(list((key, value) order by key)) as categories
    from (
        select origin, item_key, entry.key as key, min(entry.value) as value
        from (select origin, item_key, unnest(map_entries(categories)) as entry from keyed_items)
        group by origin, item_key, entry.key
    )
    group by origin, item_key
)

select
    survey,
    origin,
    item_key,
    arg_min(item_id, file_key) as item_id,
    min(domain) as domain,
    min(label) as label,
    arg_min(max_score, precedence) as max_score,
    {% for name in ['difficulty', 'steps', 'slope', 'guessing', 'scale_constant'] %}
        arg_min_null({{ name }}, precedence) as {{ name }},
    {% endfor %}
    min(codes) as codes,
    bool_or(is_scaled) as is_scaled,
    coalesce(any_value(categories.categories), map()) as categories
from keyed_items left join categories using (origin, item_key)
group by survey, origin, item_key
