{# Return an aggregate that lists the first 12 distinct values of the expression `name`, followed by "and N more". #}
{% macro format_truncated_list(name) -%}
    array_to_string(list_sort(list(distinct {{ name }}))[:12], ', ')
        || case when count(distinct {{ name }}) > 12 then ' and ' || (count(distinct {{ name }}) - 12) || ' more' else '' end
{%- endmacro %}
