{# The project's on-run-start and on-run-end hooks. warehouse/build_system/state_tables.py describes their tables. #}

{# Return the statements that check that the warehouse can be built, and remove what no model maintains any more. #}
{% macro prepare_build() %}
    {% if execute %}
        {% do run_query('create or replace temp table initial_catalog as from intermediate.current_catalog') %}
        {% do run_query(reconcile_owned_relations('initial_catalog')) %}
        {{ raise_if_rows("select survey || ' cannot be built yet. ' || finding from raw.findings where stops_builds") }};
        {{ resolve_name_conflicts('initial_catalog') }}
        {% if get_build_plan() %}
            {{ drop_orphaned_models(['project', 'user_model']) }}
        {% else %}
            -- `dbt run` skips the seeds, and no model may be computed from the seeds of other code.
            {% for node in graph.nodes.values() if node.resource_type == 'seed' %} {{ create_seed_table(node) }} {% endfor %}
        {% endif %}
        {{ invalidate_build_state() }}
    {% endif %}
{% endmacro %}

{#
    Return the statements that record the outcome of a run, given dbt's `results`. Ownership is always recorded. Test
    status and catalog snapshot are recorded only if nothing failed and the run had a plan or covered every node.
#}
{% macro finalize_build(results) %}
    {% if execute %}
        {% set node_count = graph.nodes.values() | selectattr('resource_type', 'in', ['model', 'test']) | list | length %}
        {% set node_results = results | selectattr('node.resource_type', 'in', ['model', 'test']) | list %}
        {% set failures = node_results | rejectattr('status', 'in', ['success', 'pass', 'warn']) | list %}
        {% set built_ids = node_results | selectattr('status', 'eq', 'success') | map(attribute='node.unique_id') | list %}
        {% set user_models = list_relation_nodes('user_model') %}

        {{ reconcile_owned_relations('intermediate.current_catalog', user_models | selectattr('unique_id', 'in', built_ids)) }};
        {% if not failures and (get_build_plan() or node_results | length == node_count) %}
            {# Plain dbt drops orphans only now, because the views of earlier code read them until they are replaced. #}
            {{ drop_orphaned_models(['project']) if not get_build_plan() }}
            {{ mark_results_tested(user_models | length > 0) }}
            {{ record_catalog_snapshot() }}
        {% endif %}
    {% endif %}
{% endmacro %}
