select
    class_key,
    any_value(survey) as survey,
    any_value(country) as country,
    any_value(school_key) as school_key,
    any_value(variance_method) as variance_method,
    any_value(if(variance_method = 'fay', weight, 1)) as factor,
    min(student_key) as representative_key
from {{ select_stale_rows(ref('int_students')) }}
group by class_key
