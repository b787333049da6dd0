{#
    A model with `meta.batched_by` is computed in batches of whole countries or typologies. That bounds its memory use,
    since DuckDB cannot spill lists and spills large aggregates slowly. `batch_column` is 'country' or 'typology'.
#}

{# Return a scalar subquery for the number of batches, which grows with the number of students that are stale. #}
{% macro count_batches(batch_column) -%}
    {%- set students_per_batch = 250000 -%}
    {%- set students, key = ('int_students', 'survey') if batch_column == 'country' else ('int_typology_students', 'typology') -%}
    (select 1 + count(*) // {{ students_per_batch }} from {{ select_stale_rows('intermediate.' ~ students, key) }})
{%- endmacro %}

{# Return a SQL condition that is true for the rows of the current batch. Outside a batch it is always true. #}
{% macro is_in_batch(batch_column) -%}
    coalesce(hash({{ batch_column }}) % getvariable('batch_count')::ubigint = getvariable('batch_index')::ubigint, true)
{%- endmacro %}

{# Return a subquery with the stale rows of the relation `name` that are in the current batch. #}
{% macro select_batch_rows(name, batch_column) -%}
    (from {{ select_stale_rows(name, 'survey' if batch_column == 'country' else batch_column) }} where {{ is_in_batch(batch_column) }})
{%- endmacro %}
