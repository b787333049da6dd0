{{ config(materialized='table_macro', meta={'parameters': ['_students', '_variables', 'percents := [5, 10, 25, 50, 75, 90, 95]', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{% set spec = create_estimate_spec(variables='_variables') %}
{% set relations = spec.relations %}

{% set statistic_sql = estimate_in_python(
    'replicate_percentiles', relations.members, relations.variables, design=relations, percents=to_name_list('percents')
) %}

{{ build_estimate_query(spec, statistic_sql) }}
