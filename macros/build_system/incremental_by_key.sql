{#
    A table that is recomputed only for the keys (surveys, scalings or typologies) whose fingerprint differs from the
    one in intermediate.build_state. The model's `meta` has:

    area        A name in the variable `areas` of dbt_project.yml, which gives the key column and the fingerprint.
    join_order  A mode of declare_join_order.
    batched_by  Optionally, a batch column; see batches.sql.
#}
{% materialization incremental_by_key, adapter='duckdb' %}
    {% set meta, plan = model.config.meta, get_build_plan() %}
    {% set key, batch_column = get_key_column(meta.area), meta.get('batched_by') %}
    {% set fingerprints = "(from intermediate.int_fingerprints where area = '%s')" % meta.area %}
    {% set state_rows = "intermediate.build_state where model = '%s'" % model.name %}
    {% set is_forced = meta.area in plan.forced_areas if plan else should_full_refresh() %}

    {% set set_stale_keys %}
        set variable stale_keys = (
            select coalesce(list(key), []) from {{ fingerprints }}
            anti join (from {{ state_rows }} and getvariable('is_reusable')) using (key, fingerprint, code_fingerprint)
            where is_requested
        );
    {% endset %}

    {#
        Each round trip has a fixed cost in dbt, so the state is fetched only if the statements depend on it. A plan
        selects areas only if the current code has created all tables, and only those areas that need an update.
    #}
    {% set needs_state = plan.get('selected_areas') is none or batch_column or post_hooks %}
    {% if needs_state %}
        {% call statement('state', fetch_result=true) %}
            {{ declare_join_order('any') }}
            {# A table's comment is the fingerprint of the code that created it. Other code may have created other columns. #}
            set variable is_reusable = {{ not is_forced }} and exists (
                from intermediate.owned_relations
                where schema_name = '{{ this.schema }}' and name = '{{ this.identifier }}' and comment = getvariable('code_fingerprint')
            );
            {{ set_stale_keys }}
            {{ require_current_parents(model) if not plan }}
            select
                getvariable('is_reusable'),
                len(getvariable('stale_keys')) > 0,
                exists (from (from {{ state_rows }}) anti join {{ fingerprints }} using (key)),
                {# The prefix keeps dbt from converting a fingerprint of only digits to a number. #}
                '.' || getvariable('code_fingerprint'),
                {{ count_batches(batch_column) if batch_column else 1 }}
        {% endcall %}
        {% set is_reusable, has_stale_keys, has_removed_keys, prefixed_code_fingerprint, batch_count = load_result('state').data[0] %}
    {% else %}
        {% set is_reusable, has_stale_keys, has_removed_keys, batch_count = true, true, true, 1 %}
    {% endif %}

    {% if is_reusable and not has_stale_keys and not has_removed_keys %}
        {% do store_result('main', response='OK') %}
    {% else %}
        {% call statement('main') %}
            {{ declare_join_order(meta.get('join_order', 'optimized')) }}
            {% if not needs_state %} set variable is_reusable = true; {{ set_stale_keys }} {% endif %}
            {% if is_reusable %}
                delete from {{ this }} where {{ is_stale(key) }} or {{ key }} not in (select key from {{ fingerprints }});
                delete from {{ state_rows }} and ({{ is_stale('key') }} or key not in (select key from {{ fingerprints }}));
            {% else %}
                delete from {{ state_rows }};
            {% endif %}
            {% for batch_index in range(batch_count | int) if has_stale_keys or not is_reusable %}
                {% if batch_count > 1 %} set variable batch_count = {{ batch_count }}; set variable batch_index = {{ batch_index }}; {% endif %}
                {% if loop.first and not is_reusable %} create or replace table {{ this }} as {% else %} insert into {{ this }} by name {% endif %}
                {#
                    The filter keeps the table correct if the model omits select_stale_rows or select_batch_rows. Its
                    first condition is constant, so that DuckDB skips the query if no key is stale.
                #}
                from ({{ sql }}
                ) where len(getvariable('stale_keys')) > 0 and {{ is_stale(key) }} {% if batch_column %} and {{ is_in_batch(batch_column) }} {% endif %};
            {% endfor %}
            {% if batch_count > 1 %} reset variable batch_index; {% endif %}
            {% if not is_reusable %} {{ record_model_ownership(model, 'table', prefixed_code_fingerprint[1:]) }} {% endif %}
            insert into intermediate.build_state
            select '{{ model.name }}', area, key, fingerprint, code_fingerprint, now(), false from {{ fingerprints }} where {{ is_stale('key') }}
        {% endcall %}
        {% if post_hooks %}
            {{ run_hooks(post_hooks) }}
        {% endif %}
    {% endif %}
    {% do adapter.commit() %}
    {{ return({'relations': []}) }}
{% endmaterialization %}

{#
    Return a statement that fails if `node` has stale keys and reads a table that is stale. Without it, plain dbt with a
    selection would record a table that was computed from stale rows as current.
#}
{% macro require_current_parents(node) %}
    {% set parent_rows = [] %}
    {% for parent_id in graph.nodes[node.unique_id].depends_on.nodes recursive %}
        {% set parent = graph.nodes.get(parent_id) %}
        {% if parent and parent.config.materialized == 'incremental_by_key' %}
            {% do parent_rows.append("('" ~ parent.name ~ "', '" ~ parent.config.meta.area ~ "')") %}
        {% elif parent %}
            {{ loop(parent.depends_on.nodes) }}
        {% endif %}
    {% endfor %}
    {% if parent_rows %}
        select error('{{ node.name }} depends on ' || model || ', which is stale. Select +{{ node.name }}.')
        from (values {{ parent_rows | join(', ') }}) as parents (model, area)
        join intermediate.int_fingerprints using (area)
        anti join intermediate.build_state using (model, key, fingerprint, code_fingerprint)
        where len(getvariable('stale_keys')) > 0;
    {% endif %}
{% endmacro %}
