{#
    Run `query` and return its rows as dictionaries. The rows are transferred as JSON, because dbt's result tables
    convert a name such as 01 to a number and have no list type.
#}
{% macro get_query_rows(query) %}
    {{ return(fromjson(run_query('select to_json(coalesce(list(query_row), []))::varchar from (' ~ query ~ ') as query_row')[0][0])) }}
{% endmacro %}
