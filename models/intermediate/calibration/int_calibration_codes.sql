-- Calibration and profiles use the same score for each code. A null score removes the item from the student's form.
select
    survey,
    domain,
    {{ generate_surrogate_key('survey', 'domain') }} as domain_key,
    item_key,
    item_id,
    max_score,
    -- The pattern matches the IEA's and PISA's ids of paper items. The id is needed because paper and digital booklets
    -- share their numbers, and a file may have no mode column.
    regexp_matches(item_id, '^([MSR]P\d{2}|P[MSR]\d{3})') as is_paper,
    code_key,
    if(status = 'omitted' and omitted = 'wrong', 0, score) as score
from {{ select_stale_rows(ref('int_code_scores')) }}
join {{ ref('int_items') }} using (survey, item_key)
join {{ ref('stg_profile_settings') }} using (survey)
where not list_contains([upper(excluded) for excluded in exclude_items], upper(item_id))
