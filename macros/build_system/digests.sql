{#
    Return the MD5 of the SQL expressions that are passed as arguments. hash() is unsuitable because it ignores the
    boundaries of lists, so that ([a, b], []) and ([a], [b]) collide.
#}
{% macro compute_digest() -%}
    md5(json_array({% for value in varargs %}to_json({{ value }}){{ ', ' if not loop.last }}{% endfor %})::varchar)
{%- endmacro %}

{# Return an aggregate digest of the same arguments that is independent of row order. A FILTER clause may follow it. #}
{% macro compute_rows_digest() -%}
    sum(hash({{ compute_digest(*varargs) }}))
{%- endmacro %}

{# Return a 63-bit key of the varchar expressions that are passed. Unlike hash(), it is stable across DuckDB versions. #}
{% macro generate_surrogate_key() -%}
    (md5_number(concat_ws('/', {{ varargs | join(', ') }})) >> 65)::bigint
{%- endmacro %}
