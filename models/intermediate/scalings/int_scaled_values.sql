select scaling, survey, scale_key, unnest(student_keys) as student_key, unnest(student_draws) as draws
from (
    select scaling, survey, student_keys, unnest(scale_keys) as scale_key, unnest(draws) as student_draws
    from {{ select_stale_rows(ref('int_scaling_fits'), 'scaling') }}
)
