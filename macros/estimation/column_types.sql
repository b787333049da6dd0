{# SQL expressions for columns of the user's relation, whose types are not known in advance. #}

{# Cast `column` to DOUBLE. NaN and text that is no number become null. #}
{% macro cast_to_number(column) -%}
    nullif(try_cast({{ column }} as double), 'nan'::double)
{%- endmacro %}

{# Return `column` in its own type, with null for NaN. #}
{% macro replace_nan(column) -%}
    (case when typeof({{ column }}) in ('DOUBLE', 'FLOAT') and isnan(try_cast({{ column }} as double)) then null else {{ column }} end)
{%- endmacro %}

{# Return `column` in its own type if that is categorical, and otherwise null. #}
{% macro filter_category(column) -%}
    (case when {{ is_category_type('typeof(%s)' % column) }} then {{ column }} end)
{%- endmacro %}

{% macro is_category_type(type_name) -%}
    regexp_matches({{ type_name }}, '^(VARCHAR$|BOOLEAN$|ENUM)')
{%- endmacro %}

{% macro is_number_type(type_name) -%}
    regexp_full_match({{ type_name }}, 'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL[^\[]*|BOOLEAN|"NULL"')
{%- endmacro %}
