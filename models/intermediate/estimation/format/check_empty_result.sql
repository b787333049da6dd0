{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_students', '_variables', '_estimates')}) }}

with unused_students as materialized (
    select survey, student_key, numbers, texts
    from query_table(_students), (select count(*) as row_count from query_table(_estimates))
    where row_count = 0
),

student_counts as (
    select variable_index, count(distinct student_key) as student_count
    from unused_students join query_table(_variables) using (survey)
    where scale_key is null and (numbers[variable_index] is not null or texts[variable_index] is not null)
    group by variable_index
    union all
    select variable_index, count(distinct student_key)
    from (select scale_key, student_key from {{ ref('int_plausible_values') }})
    semi join unused_students using (student_key)
    join query_table(_variables) using (scale_key)
    group by variable_index
)

select 'No student with a positive weight has all the values that this estimate needs. The numbers of students with a value are: '
    || string_agg(variable || ' ' || coalesce(student_count, 0), ', ' order by variable_index) || '.' as message
from (select variable_index, any_value(variable) as variable from query_table(_variables) group by variable_index)
left join student_counts using (variable_index)
where exists (from unused_students)
