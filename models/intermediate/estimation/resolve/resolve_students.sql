{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_input')}) }}

{% set spec = get_stage_spec() %}

select
    input.* exclude (student_id, supplied_weight),
    student_key,
    class_key,
    -- Every replicate weight is proportional to the unit.
    unit * case when coalesce(supplied_weight, weight) = weight then 1 else supplied_weight / nullif(weight, 0) end as unit,
    coalesce(supplied_weight, weight) as weight,
    coalesce(supplied_weight >= 0 and isfinite(supplied_weight), false) as has_valid_weight,
    coalesce(supplied_weight = 0 and weight > 0, false) as is_excluded,
    school_key,
    variance_method,
    hash(input.survey, input.country, input.draw) as sample_key,
    case when student_key is null then concat_ws(', ', input.survey, input.country, input.student_id) end as unknown_student
from ({{ select_normalized_input(spec, '_input') }}) as input
left join {{ ref('int_students') }} as stored
    on stored.survey = input.survey and stored.country = input.country and stored.student_id = input.student_id
