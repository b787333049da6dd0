-- The keys are unique across surveys. If survey were also a join key, the planner could choose to join on survey alone
-- first.
select student_codes.survey as survey, country, student_id, item_id, status, score
from (select survey, student_key, unnest(code_keys) as code_key from {{ ref('int_responses') }}) as student_codes
join {{ ref('int_students') }} using (student_key)
join {{ ref('int_code_scores') }} using (code_key)
join {{ ref('int_items') }} using (item_key)
