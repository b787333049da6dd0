with shifts as (
    select
        survey,
        country,
        variance_method,
        variance_factor,
        block,
        block_key,
        unnest(range(1, {{ get_replicate_slots() | length }} + 1)) as slot,
        unnest([{% for slot in get_replicate_slots() %}bool_or(shift_{{ slot }} <> 0), {% endfor %}]) as is_used
    from {{ select_stale_rows(ref('int_replicate_shifts')) }} join {{ ref('int_replicate_classes') }} using (survey, class_key)
    group by survey, country, variance_method, variance_factor, block, block_key
)

select
    survey,
    country,
    (row_number() over (partition by survey, country order by block, slot))::integer as replicate,
    block_key,
    slot,
    variance_factor,
    variance_method = 'jackknife' as uses_first_draw,
    {{ is_linearised() }} as is_linearised
from shifts
where is_used or variance_method = 'fay'
