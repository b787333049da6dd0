with background_lists as (
    {{ select_background_lists('from ' ~ ref('int_grouping_variables'), select_stale_rows(ref('int_students'))) }}
),

variables as (
    {{ select_background_values('background_lists') }}
),

variable_types as (
    select survey, variable, {{ is_continuous() }} as is_continuous
    from variables join {{ ref('int_variables') }} using (survey, variable)
    group by survey, variable
)

select
    survey,
    student_key,
    variable,
    is_continuous,
    if(is_continuous, ({{ assign_quantile_group('number', 4, 'survey, variable, country') }})::varchar, value) as value
from variables
join variable_types using (survey, variable)
join {{ ref('int_students') }} using (survey, student_key)
