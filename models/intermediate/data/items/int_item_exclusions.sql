with observed_scores as (
    select
        item_key,
        max(score) as highest_score,
        bool_or(status = 'answered' and score is null) as has_unscored_answers
    from {{ select_stale_rows(ref('int_code_scores')) }}
    group by item_key
)

select
    survey,
    item_key,
    coalesce(max_score, greatest(highest_score, 1)) as max_score,
    coalesce(exclusion_reason, case
        when has_unscored_answers then 'neither their labels nor a key give every answer a score (see codes_1 in an items table)'
        when highest_score > descriptions.max_score then 'they have scores above the maximum that was given for them'
        when difficulty is not null and greatest(len(steps), 1) <> descriptions.max_score
            then 'their parameters are for another number of points'
    end) as exclusion_reason
from {{ select_stale_rows(ref('int_item_descriptions')) }} as descriptions
left join observed_scores using (item_key)
