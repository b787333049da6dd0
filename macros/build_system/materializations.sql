{#
    Materializations that replace a relation in one round trip. dbt's own need several, for a rename and a backup that a
    build on a copy of the warehouse does not need.
#}
{% materialization plain_view, adapter='duckdb' %}
    {% set statements %}
        create or replace view {{ this }} as {{ sql }}
        ;
        {{ record_model_ownership(model, 'view') }}
        {% for name, column in model.columns.items() %}
            comment on column {{ this }}."{{ name }}" is '{{ column.description | replace("'", "''") }}';
        {% endfor %}
    {% endset %}
    {{ return(execute_definition(statements, 'any')) }}
{% endmaterialization %}

{% materialization plain_table, adapter='duckdb' %}
    {{ return(execute_definition(
        'create or replace table ' ~ this ~ ' as ' ~ sql ~ '\n;' ~ record_model_ownership(model, 'table'), 'optimized'
    )) }}
{% endmaterialization %}

{% materialization seed, adapter='duckdb' %}
    {% do store_result('agate_table', response='OK', agate_table=load_agate_table()) %}
    {{ return(execute_definition(create_seed_table(model), 'any')) }}
{% endmaterialization %}

{# A DuckDB table macro, with the parameters that `meta.parameters` lists. #}
{% materialization table_macro, adapter='duckdb' %}
    {{ return(execute_definition(
        'create or replace macro ' ~ this ~ '(' ~ model.config.meta.parameters | join(', ') ~ ') as table (' ~ sql ~ '\n);'
        ~ record_model_ownership(model, 'macro table'), 'any'
    )) }}
{% endmaterialization %}

{# Return the statements that load the CSV file of the seed `node`. #}
{% macro create_seed_table(node) %}
    create or replace table {{ node.schema }}.{{ node.alias }} as
    from read_csv({{ quote_literal(node.root_path ~ '/' ~ node.original_file_path) }}, header = true, delim = ',', quote = '"');
    {{ record_model_ownership(node, 'table') }}
{% endmacro %}

{# Execute and commit `statements`, and return the materialization's result. `join_order` is a mode of declare_join_order. #}
{% macro execute_definition(statements, join_order) %}
    {% call statement('main') %}
        {{ declare_join_order(join_order) }}
        {{ statements }}
    {% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': []}) }}
{% endmacro %}
