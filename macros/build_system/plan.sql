{# Return the `Plan` of warehouse/build_system/plan.py as a dictionary. It is empty under plain dbt, which builds every area. #}
{% macro get_build_plan() %}
    {{ return(fromjson(env_var('ILSA_PLAN', '{}')) if execute else {}) }}
{% endmacro %}

{# Return a SQL condition that is true if the plan requests `area` for `survey`. Both are SQL expressions. #}
{% macro is_in_plan(survey, area) %}
    {% set plan = get_build_plan() %}
    {% if plan %}
        list_contains(from_json({{ quote_literal(tojson(plan.requested_areas)) }}, '"map(varchar, varchar[])"')[{{ survey }}], {{ area }})
    {% else %}
        true
    {% endif %}
{% endmacro %}
