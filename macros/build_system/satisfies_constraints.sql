{#
    A generic test that returns the violated constraint for each row or duplicate key of `model` that violates one.

    grain       Columns that identify a row.
    rules       SQL conditions that must not be false.
    key_column  For a large view, the column that holds its area's key. Only keys with untested results are then read.
#}
{% test satisfies_constraints(model, grain=[], rules=[], key_column=none) %}
    {{ declare_join_order('any') }}
    with tested_rows as not materialized (
        select * from {{ model }}
        {% if key_column and execute %}
            {# The keys are inlined so that DuckDB skips the other keys' row groups. #}
            {% set rows = get_query_rows(declare_join_order('any') ~ 'select distinct key from intermediate.build_state where not is_tested') %}
            where false {% if rows %}
                or {{ key_column }} in ({% for row in rows %}{{ quote_literal(row.key) }}{{ ', ' if not loop.last }}{% endfor %})
            {% endif %}
        {% endif %}
    )

    select violated_constraint from (
        select case
            when false then ''
            {% for rule in rules %}
                when not ({{ rule }}) then {{ quote_literal(rule) }}
            {% endfor %}
        end as violated_constraint
        from tested_rows
    )
    where violated_constraint is not null
    {% if grain %}
        union all
        select 'one row per {{ grain | join(", ") }}' from tested_rows group by {{ grain | join(', ') }} having count(*) > 1
    {% endif %}
{% endtest %}
