{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_input', '_students')}) }}

{% set spec = get_stage_spec() %}

{% set relation = spec.students %}
{% set is_survey_name = 'intermediate.background_relation(%s) <> %s' % (relation, relation) %}

{#
    A survey's name is resolved to its view, so a relation of the same name would be ignored. The catalog lists tables and views.
    SQL has no way to list the enclosing CTEs, so those are searched for in the text of the query.
#}
{% set ambiguous_name_check %}
    select case
        when regexp_matches(current_query(), '(?i)(with|,)\s*"?' || regexp_escape({{ relation }}) || '"?\s+as\s*(not\s+)?(materialized\s*)?\(')
            then {{ format_ambiguous_name_error(relation, 'a CTE') }}
        when exists (
            from duckdb_columns()
            where lower(table_name) = lower({{ relation }}) and lower(column_name) = 'student_id'
                and list_contains(current_schemas(true), schema_name) and database_name in (current_database(), 'temp')
        ) then {{ format_ambiguous_name_error(relation, 'a table or view') }}
    end
    where {{ is_survey_name }}
{% endset %}

{% set row_check %}
    select case
        when len(missing_columns) > 0 then 'A relation of students needs the columns survey, country and student_id; '
            || {{ relation }} || ' lacks ' || array_to_string(missing_columns, ' and ') || '.'
        when list_contains(column_names, 'draw') and null_draw_count > 0
            then 'The column draw must not be null, but it is in ' || null_draw_count || ' row(s).'
        when list_contains(column_names, 'weight') and invalid_weight_count > 0
            then 'The column weight is the sampling weight, but in ' || invalid_weight_count || ' row(s) it is null, negative, infinite or '
                || 'not a number. Correct it, or rename the column if it means something else.'
        when unknown_count > 0 then unknown_count || ' row(s) match no student of the warehouse by survey, country and student_id, such as '
            || unknown_student || '. student_id is text, and keeps its leading zeros.'
        when unscalable_count > 0 then unscalable_count || ' student(s) have a stored weight of 0, so their replicate weights cannot be '
            || 'scaled to the column weight. Remove them from the relation.'
    end
    from (
        select *, list_filter(['survey', 'country', 'student_id'], lambda name: not list_contains(column_names, name)) as missing_columns
        from (select {{ lowercase_list('input_names') }} as column_names from (select {{ list_column_names() }} as input_names from query_table(_input) limit 1))
    ), (
        select
            count(*) - count(draw) as null_draw_count,
            count(*) filter (where not has_valid_weight) as invalid_weight_count,
            count(*) - count(student_key) as unknown_count,
            min(unknown_student) as unknown_student,
            count(*) - count(unit) as unscalable_count
        from query_table(_students)
    )
{% endset %}

{% set duplicate_student_check %}
    select 'The student ' || student_id || ' of ' || survey || ' ' || country || ' is in the relation ' || row_count || ' times'
        || case when draw is null then '. Give each student one row, or one row per draw and a column draw.' else ' in draw ' || draw || '.' end
    from (select student_key, draw, count(*) as row_count from query_table(_students) group by all having row_count > 1 order by all limit 1)
    join {{ ref('int_students') }} using (student_key)
{% endset %}

{% set draw_column_check %}
    select 'The column draw must number the plausible values, but it has several values and no student has more than one of them. '
        || 'Rename the column if it means something else.'
    from query_table(_students) where draw is not null
    having min(draw) < max(draw) and count(distinct student_key) = count(*)
{% endset %}

{# The second column of a name is compared with the first. Any further ones, <name>_2 and so on, are compared with the second. #}
{% set compared_names = "(['weight'] || %s)" % spec.columns %}
{% set duplicates = "columns(%s || '_\\d+$|^#placeholder$')" % format_names_pattern(compared_names) %}
{% set duplicate_column_check %}
    with duplicate_cells as (
        select row_index, unnest(column_names) as column_name, unnest(texts) as text
        from (
            select *, row_number() over () as row_index
            from (
                select list_value(unpack(alias({{ duplicates }}))) as column_names, list_value(unpack({{ duplicates }}::varchar)) as texts
                from query_table(_input)
            )
            where len(texts) > 2
        )
    ),

    conflicting_names as (
        {{ select_conflicting_duplicates(compared_names, '_input') }}
        union all
        select regexp_replace(column_name, '_\d+$', '') as name
        from duplicate_cells
        group by row_index, name
        having count(distinct text) > 1 and bool_or(ends_with(column_name, '_1'))
    )

    select 'The relation has two different columns named ' || name || ', and DuckDB calls the second ' || name || '_1. Keep one, '
        || 'as with select * replace (... as ' || name || '), or rename the second.'
    from conflicting_names
    where not list_contains({{ lowercase_list(spec.columns) }}, lower(name) || '_1')
        and lower(name) || '_1' not in (select variable_key from {{ ref('int_variables') }})
{% endset %}

{{ select_first_error([ambiguous_name_check, row_check, duplicate_student_check, draw_column_check, duplicate_column_check]) }}
