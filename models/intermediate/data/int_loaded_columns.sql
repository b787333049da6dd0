with columns as (
    select distinct * from {{ select_stale_rows(ref('stg_columns')) }}
),

checked_columns as (
    select
        columns.*,
        case when used_as = 'item' then
            if(exclusions.item_key is null, 'no student was given it', 'left out with others, since ' || exclusion_reason)
        end as skip_reason
    from columns left join {{ ref('int_item_exclusions') }} as exclusions using (survey, item_key)
)

select survey, file_name, position, variable, if(skip_reason is null, used_as, 'skipped') as used_as, coalesce(skip_reason, reason) as reason
from checked_columns
