{#
    Select typology and student_key of the students who do not satisfy a typology's setting `only`. The setting names a
    value by its code or its label. A value that does not exist in the survey raises an error, because ignoring it would
    select the wrong students.

    typologies  A relation with rows of stg_typologies.
#}
{% macro select_excluded_students(typologies) %}
    {% set condition_variables = 'select survey, unnest(conditions).key as variable from ' ~ ref('stg_typologies') %}
    with requested_values as materialized (
        select typology, survey, name, lower(name) as variable_key, unnest(texts) as text
        from (select typology, survey, unnest(conditions).key as name, unnest(conditions).value as texts from {{ typologies }})
    ),

    survey_students as (
        select student_key from {{ ref('int_students') }} semi join requested_values using (survey)
    ),

    student_values as materialized (
        select survey, country, student_key, lower(variable) as variable_key, value
        from ({{ select_background_values('(%s)' % select_background_lists(condition_variables, 'survey_students')) }})
        join {{ ref('int_students') }} using (survey, student_key)
    ),

    valid_values as (
        from (select distinct survey, country, variable_key, value from student_values)
        full join ({{ select_value_labels('(select list(variable_key) from requested_values)') }}) using (survey, country, variable_key, value)
    ),

    matched_values as materialized (
        select typology, name, text, survey, country, variable_key, value
        from requested_values join valid_values using (survey, variable_key)
        where text is not distinct from value or lower(text) in (lower(value), lower(label))
            or try_cast(text as double)::varchar = value || '.0'
    ),

    match_counts as (
        select typology, student_key, count(distinct name) as condition_count
        from student_values join matched_values on (student_values.survey, student_values.country, student_values.variable_key) = (matched_values.survey, matched_values.country, matched_values.variable_key)
            and student_values.value is not distinct from matched_values.value
        group by typology, student_key
    )

    select typology, student_key
    from {{ ref('int_students') }}
    join (select typology, survey, count(distinct name) as condition_count from requested_values group by all) using (survey)
    anti join match_counts using (typology, student_key, condition_count)
    union all
    select *, null from ({{ raise_if_rows(
        "select 'The setting typologies.' || typology || '.only: ' || name || ' has no value or label ' || text || ' in ' || survey || '.'"
        ~ ' from requested_values anti join matched_values using (typology, name, text) where text is not null'
    ) }})
{% endmacro %}
