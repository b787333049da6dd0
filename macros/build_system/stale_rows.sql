{# Return a SQL condition that is true if the current model is being computed for `key`. Outside a build it is always true. #}
{% macro is_stale(key='survey') -%}
    {#- DuckDB compiles this form to a hash lookup. Inside a coalesce it would scan the list for every row. -#}
    (getvariable('stale_keys') is null or list_contains(getvariable('stale_keys')::varchar[], {{ key }}))
{%- endmacro %}

{# Return a subquery with the rows of the relation `name` whose column `key` is stale. #}
{% macro select_stale_rows(name, key='survey') -%}
    (select * from {{ name }} where {{ is_stale(key) }})
{%- endmacro %}
