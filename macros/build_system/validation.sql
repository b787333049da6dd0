{#
    Return a query that stops the build with the first message that `query` returns in its only column. `ilsa` finds the
    message by its delimiters, and reports it as a `Refusal` and not as a `Failure`.
#}
{% macro raise_if_rows(query) -%}
    select error('Refused: ' || message || ' (end of refusal)') from ({{ query }}) as messages (message)
{%- endmacro %}
