with students as (
    select typology, student_key from {{ select_stale_rows(ref('int_typology_students'), 'typology') }} where draws is not null
),

background_lists as (
    {{ select_background_lists('select survey, unnest(describe_by || compare_with) as variable from ' ~ ref('stg_typologies'), 'students') }}
),

variables as (
    {{ select_background_values('(from background_lists join students using (student_key))') }}
),

roles as (
    select
        typology,
        variable,
        {{ is_continuous() }} as is_continuous,
        list_contains([lower(name) for name in any_value(describe_by)], lower(variable)) as describes,
        list_contains([lower(name) for name in any_value(compare_with)], lower(variable)) as is_reference
    from variables
    join {{ ref('int_variables') }} using (survey, variable)
    join {{ ref('stg_typologies') }} using (typology)
    group by typology, variable
)

select typology, student_key, variable, value, number, is_continuous, describes, is_reference
from variables join roles using (typology, variable)
where describes or is_reference
