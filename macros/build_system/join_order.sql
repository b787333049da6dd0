{#
    Return a SQL comment that selects how DuckDB plans the joins of the statements that are executed with it.
    warehouse/build_system/join_order.py applies it. `mode` is one of:

    written    Joins run in their written order: each streams its left side and hashes its right side.
    optimized  DuckDB chooses the order. This is the default for statements without the comment.
    any        The order is irrelevant, so the statements may run concurrently with those of either other mode.
#}
{% macro declare_join_order(mode) -%}
    /* join_order: {{ mode }} */
{%- endmacro %}
