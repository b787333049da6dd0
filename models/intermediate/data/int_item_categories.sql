{{ config(meta={'area': 'categories'}) }}

with item_values as (
    from (
        select survey, domain, item_key, item_id, unnest(map_keys(categories)) as categorization, unnest(map_values(categories)) as value
        from {{ select_stale_rows(ref('int_items')) }}
        semi join {{ ref('int_code_scores') }} using (item_key)  -- administered to at least one student
    )
    where categorization <> 'is_routing'
),

-- Categories that differ only in letter case are merged under their most frequent spelling.
spellings as (
    select survey, categorization, value, first(value) over (
        partition by survey, categorization, lower(value) order by count(*) desc, value desc
    ) as spelling
    from item_values
    group by survey, categorization, value
),

typed_values as (
    select
        item_values.* replace (spelling as value),
        bool_and(try_cast(value as double) is not null and not regexp_matches(value, '^0\d'))
            over (partition by survey, categorization) as is_numeric,
        cuts[categorization] as configured_cuts
    from item_values join spellings using (survey, categorization, value) join {{ ref('stg_profile_settings') }} using (survey)
),

binned_values as (
    select
        *,
        len(list_filter(configured_cuts, lambda cut: cut < try_cast(value as double))) as n_cuts_below,
        [regexp_replace(cut::varchar, '\.0$', '') for cut in configured_cuts] as cut_names
    from typed_values
)

-- The category is null for a numeric column without configured cuts.
select
    survey,
    domain,
    item_key,
    item_id,
    categorization,
    case
        when not is_numeric then value
        when n_cuts_below = 0 then 'up to ' || cut_names[1]
        when n_cuts_below = len(cut_names) then 'over ' || cut_names[-1]
        else 'over ' || cut_names[n_cuts_below] || ' up to ' || cut_names[n_cuts_below + 1]
    end as category
from binned_values
