{{ config(materialized='table_macro', meta={'parameters': ['_students', '_variables', '_column', '_first', '_second', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{% set spec = create_estimate_spec(variables='_variables', contrast='_column', is_contrast_binned=true, trailing_columns=['p_value']) %}

{% set statistic_sql %}
    select *, 'gap' as statistic, 0 as position, gap as estimate, gap_se as se
    from ({{ estimate_mean_gaps(spec, spec.relations.variables, '_first', '_second') }})
{% endset %}

{{ build_estimate_query(spec, statistic_sql, [check_sides(spec, '_first', '_second')]) }}
