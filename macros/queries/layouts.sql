{#
    Return a FROM clause that adds the survey, file kind and coding of each layout to a raw table.

    relation  A raw table with the column layout_key.
#}
{% macro join_layout(relation) -%}
    {{ relation }}
    join (select distinct layout_key, survey, kind, coding from {{ source('raw', 'files') }}) using (layout_key)
{%- endmacro %}
