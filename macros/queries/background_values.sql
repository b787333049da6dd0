{#
    Select one row per student with survey, student_key and two parallel lists: `variables` (names) and `texts` (values).

    requested_variables  A query with the columns survey and variable. It is run at compile time.
    students             A relation with the student_key of each student to select.
#}
{% macro select_background_lists(requested_variables, students) %}
    {% set all_students = ref('int_students') %}
    select null::varchar as survey, null::bigint as student_key, []::varchar[] as variables, []::varchar[] as texts
    where false
    {% set query %}
        {{ declare_join_order('any') }}
        select '.' || survey, to_json(list(variable order by variable))::varchar
        from {{ ref('int_variables') }}
        semi join (select survey, lower(variable) as variable_key from ({{ requested_variables }})) using (survey, variable_key)
        group by survey
    {% endset %}
    {% for survey, variables in (run_query(query) if execute else []) %}
        union all
        select
            survey,
            selected_students."#",
            [{% for variable in fromjson(variables) %}{{ quote_literal(variable) }}, {% endfor %}],
            [{% for variable in fromjson(variables) %}{{ format_code('background.' ~ quote_identifier(variable)) }}, {% endfor %}]
        from main.{{ quote_identifier('background_' ~ survey[1:] | replace('-', '_')) }} as background
        join (
            select survey, country, student_id, student_key as "#"
            from {{ all_students }} semi join {{ students }} using (student_key)
        ) as selected_students using (survey, country, student_id)
    {% endfor %}
{% endmacro %}

{#
    Select one row per student and variable, with survey, student_key, variable, value (text) and number (null if not
    numeric).

    lists  A relation from select_background_lists. Its other columns are passed through.
#}
{% macro select_background_values(lists) %}
    select *, try_cast(value as double) as number
    from (select * exclude (variables, texts), unnest(variables) as variable, unnest(texts) as value from {{ lists }})
{% endmacro %}

{# Return an expression that casts the expression `value` to text, without a trailing ".0" if it is numeric. #}
{% macro format_code(value) -%}
    case when typeof({{ value }}) = 'VARCHAR' then {{ value }}::varchar else regexp_replace({{ value }}::varchar, '\.0+$', '') end
{%- endmacro %}

{#
    Return an aggregate that is true if a variable is continuous: numeric, unlabelled and with more than 10 distinct values.
    The enclosing query groups select_background_values, joined to int_variables, by variable.
#}
{% macro is_continuous() -%}
    not any_value(is_text or is_labelled) and count(distinct number) > 10
{%- endmacro %}
