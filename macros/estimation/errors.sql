{#
    Errors of the table macros. A check is a query with one text column. Each of its rows that is not null is an error message.
#}

{# Return one row, whose column message is the first message of the first of `checks` that has one, or null. #}
{% macro select_first_error(checks) %}
    select arg_min(message, (priority, message)) as message
    from (
        {% for check in checks %}
            select {{ loop.index }} as priority, message from ({{ check }}) as messages (message) where message is not null
            {{ 'union all' if not loop.last }}
        {% endfor %}
    )
{% endmacro %}

{# Raise the first error of `checks`. Without one, return one row whose column is_valid is true. #}
{% macro raise_first_error(checks) %}
    select case when message is null then true else error(message) end as is_valid from ({{ select_first_error(checks) }})
{% endmacro %}

{#
    Return the rows of `query`, unless `validation`, a relation from raise_first_error, raises its error.

    DuckDB drops a branch of a union that the caller's filter makes empty. The branch of the validation selects a volatile
    struct without statistics, so no filter is pushed into it or proven false, and the error survives any query around this.
#}
{% macro select_checked_rows(query, validation) %}
    select unnest(output_row)
    from (
        select struct_pack(*columns(*)) as output_row from ({{ query }})
        union all
        select error('A check failed without a message.') from {{ validation }} where not is_valid
    )
{% endmacro %}

{# Return the message for a `relation` name that is both a survey's and that of `kind`, such as "a CTE". #}
{% macro format_ambiguous_name_error(relation, kind) -%}
    {{ relation }} || ' is the name of a survey and of {{ kind }}. Rename the latter, or pass ''' || intermediate.background_relation({{ relation }})
        || ''' for the survey.'
{%- endmacro %}
