with descriptions as (
    select * from {{ select_stale_rows(ref('int_item_descriptions')) }}
),

included_items as (
    select item_key, max_score from {{ ref('int_item_exclusions') }} where exclusion_reason is null
)

select
    survey,
    item_key,
    item_id,
    domain,
    file_domain,
    label,
    included_items.max_score,
    difficulty,
    steps,
    if(difficulty is null, null, coalesce(slope, 1)) as slope,
    if(difficulty is null, null, coalesce(guessing, 0)) as guessing,
    if(difficulty is null, null, coalesce(scale_constant, 1)) as scale_constant,
    case
        when descriptions.guessing > 0 then '3pl'
        when coalesce(descriptions.slope, 1) * coalesce(descriptions.scale_constant, 1) <> 1 then 'gpcm'
        when difficulty is not null then 'pcm'
    end as model,
    -- If no item of the domain has a format, the model 3pl allows guessing on every dichotomous item.
    coalesce(
        regexp_matches(categories['format'], 'multiple.?choice|selected.?response|^c?mc$', 'i'),
        count(categories['format']) over (partition by survey, domain) = 0
    ) as can_be_guessed,
    try_cast(categories['is_routing'] as boolean) as is_routing,
    -- Only computer-scored items can be routing items. PISA also marks human-coded items by their id, as in DR219Q01C.
    if(
        count(categories['is_routing']) over (partition by survey, domain) > 0,
        coalesce(is_routing, false),
        not (coalesce(is_human_coded, false) or regexp_matches(item_id, '^D\w+Q\d\w*C$'))
    ) as can_route,
    categories
from descriptions join included_items using (item_key)
