-- Read the items of each (administered_key, form_key) pair from one representative student.
with representatives as (
    select survey, domain_key, administered_key, form_key, min(student_key) as student_key
    from {{ select_stale_rows(ref('int_student_scores')) }}
    group by all
),

codes as (
    select representatives.*, unnest(code_keys) as code_key
    from {{ select_stale_rows(ref('int_responses')) }} join representatives using (student_key)
)

select survey, domain_key, administered_key, form_key, item_key, score is not null as is_in_form
from codes join {{ ref('int_profile_codes') }} using (survey, domain_key, code_key)
