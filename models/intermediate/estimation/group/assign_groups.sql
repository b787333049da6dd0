{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_students')}) }}

{% set spec = get_stage_spec() %}

select
    * replace (weight * share as weight),
    case when not {{ spec.is_contrast_binned }} then bin end as group_bin,
    {{ generate_group_key('group_bin') }} as group_key,
    {{ generate_contrast_key(spec) }} as contrast_key
from query_table(_students)
