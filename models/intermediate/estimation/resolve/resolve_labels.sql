{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_students')}) }}

{% set spec = get_stage_spec() %}

from ({{ select_value_labels("case when %s is null then %s else %s end" % (spec.first_category_index, spec.grouping_columns, spec.columns)) }})
anti join ({{ select_recoded_columns(spec, '_students') }}) using (survey, variable_key)
