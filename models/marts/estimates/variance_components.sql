{{ config(materialized='table_macro', meta={'parameters': ['_students', '_variables', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{% set spec = create_estimate_spec(variables='_variables', extra_columns=['school_id']) %}
{% set relations = spec.relations %}

{% set statistic_sql = estimate_in_python('replicate_variance_components', relations.members, relations.variables, design=relations) %}

{% set missing_school_check %}
    select 'The students of ' || survey || ' ' || country || ' have no school_id.'
    from {{ relations.students }} group by survey, country having count(school_key) = 0
{% endset %}

{% set changed_school_check %}
    select 'The column school_id differs from the stored one, as for student ' || min(student_id) || ' of ' || survey || ' ' || country
        || '. The variances are between the stored schools: remove the column from the relation, or rename it.'
    from (select student_key, school_id::varchar as supplied_id from {{ relations.students }})
    join {{ ref('int_students') }} using (student_key)
    where supplied_id <> school_id
    group by survey, country
{% endset %}

{{ build_estimate_query(spec, statistic_sql, [missing_school_check, changed_school_check]) }}
