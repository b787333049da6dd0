{{ config(materialized='table_macro', meta={'parameters': ['_students', '_variables', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{% set spec = create_estimate_spec(variables='_variables', max_variable_count=get_max_term_count(), key_columns=['other'], is_joint=true) %}
{% set relations = spec.relations %}

{% set statistic_sql %}
    select *, term as other from ({{ estimate_in_python('replicate_correlations', relations.members, relations.variables, design=relations) }})
{% endset %}

{{ build_estimate_query(spec, statistic_sql, [check_variables_in_every_survey(spec)]) }}
