{# Return `text` as a SQL string literal. #}
{% macro quote_literal(text) -%}
    '{{ text | replace("'", "''") }}'
{%- endmacro %}

{# Return the Jinja strings `texts` as a SQL literal of type varchar[]. #}
{% macro format_string_list(texts) -%}
    [{% for text in texts %}'{{ text | replace("'", "''") }}'{{ ', ' if not loop.last }}{% endfor %}]::varchar[]
{%- endmacro %}

{# Return `name` as a quoted SQL identifier. #}
{% macro quote_identifier(name) -%}
    "{{ name | replace('"', '""') }}"
{%- endmacro %}
