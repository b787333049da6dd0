with students as (
    select *, student_key as row_key, 0::ubigint as group_key, 1 as weight from {{ select_stale_rows(ref('int_included_students')) }}
)

select survey, row_key as student_key, category_key, observed, expected, p_plus, p_value
from ({{ call_profile_function('profile_students', 'students', select_stale_rows(ref('int_profile_items'))) }})
