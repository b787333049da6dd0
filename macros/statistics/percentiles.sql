{# Return the percents of the stored percentiles. #}
{% macro get_default_percents() %}
    {{ return([5, 10, 25, 50, 75, 90, 95]) }}
{% endmacro %}
