{#
    A build replaces or drops only the relations in intermediate.owned_relations. The owner of a relation is one of:

    project     A model or seed of this project.
    user_model  A model that the user stored with --models.
    background  A table, view or macro of backgrounds.sql.

    A `kind` is the object type in DuckDB's DROP and COMMENT statements: table, view, macro or macro table.
#}

{#
    Return the statements that set the comment of a new relation and record its `owner`. They belong in the transaction
    that creates it, so that an interrupted build leaves no relation without an owner. CREATE OR REPLACE removes the
    comment, which is how a relation that the user has replaced is detected.
#}
{% macro record_ownership(schema_name, name, kind, comment, owner) %}
    {% set comment_literal = quote_literal(comment) %}
    comment on {{ kind }} "{{ schema_name }}".{{ quote_identifier(name) }} is {{ comment_literal }};
    insert into intermediate.owned_relations (schema_name, name, kind, owner, comment)
    values ('{{ schema_name | lower }}', {{ quote_literal(name | lower) }}, '{{ kind }}', '{{ owner }}', {{ comment_literal }});
{% endmacro %}

{# Return record_ownership for the model or seed `node`. `comment` defaults to its description. #}
{% macro record_model_ownership(node, kind, comment=none) %}
    {{ record_ownership(
        node.schema, node.alias, kind, comment or node.description or node.name, 'user_model' if node.fqn[1] == 'user' else 'project'
    ) }}
{% endmacro %}

{#
    Return the statement that reduces owned_relations to one current row per existing relation.

    catalog      intermediate.current_catalog, or a copy of it.
    user_models  The nodes of user models that were just built. dbt's own materializations do not record ownership.
#}
{% macro reconcile_owned_relations(catalog, user_models=[]) %}
    create or replace table intermediate.owned_relations as
    from (
        select
            schema_name,
            name,
            kind,
            coalesce(owner, case
                when not is_macro and list_contains({{ format_qualified_names(user_models) }}, schema_name || '.' || name) then 'user_model'
            end) as owner,
            comment,
            definition_digest,
            version() as duckdb_version
        from {{ catalog }}
    )
    where owner is not null
{% endmacro %}

{#
    Return the statement that stops the build if a relation in `catalog` has no owner and has a name that the build
    needs, since dbt would replace it. With --replace, return the statements that drop those relations.
#}
{% macro resolve_name_conflicts(catalog) %}
    {% set nodes = list_relation_nodes('project') + list_relation_nodes('user_model') %}
    {% set conflicts %}
        select schema_name, name, kind from {{ catalog }}
        -- Macros have a namespace of their own.
        where owner is null and list_contains(
            case when is_macro
                then {{ format_qualified_names(nodes | selectattr('config.materialized', 'eq', 'table_macro')) }}
                    || {{ format_string_list(list_background_macros()) }}
                else {{ format_qualified_names(nodes | rejectattr('config.materialized', 'eq', 'table_macro')) }}
                    || (select coalesce(list('main.' || {{ format_background_view_name('survey') }}), []) from raw.surveys)
            end,
            schema_name || '.' || name
        )
    {% endset %}
    {% if get_build_plan().get('replace') %}
        {{ drop_relations(conflicts) }}
    {% else %}
        {{ raise_if_rows(
            "select 'The warehouse holds your own ' || string_agg(kind || ' ' || if(schema_name = 'main', '', schema_name || '.') || name, ', ' order by name)"
            ~ " || ', and a build needs each of these names. Rename your relations, or drop them with `ilsa build --replace`.' from ("
            ~ conflicts ~ ") having count(*) > 0"
        ) }};
    {% endif %}
{% endmacro %}

{# Return the statements that drop the relations of `owners` whose model no longer exists. #}
{% macro drop_orphaned_models(owners) %}
    {{ drop_relations(
        'select distinct schema_name, name, kind from intermediate.owned_relations where list_contains(' ~ format_string_list(owners) ~ ', owner)'
        ~ ' and not list_contains(' ~ format_qualified_names(list_relation_nodes('project') + list_relation_nodes('user_model'))
        ~ ", schema_name || '.' || name)"
    ) }}
{% endmacro %}

{# Run `query`, which returns schema_name, name and kind, and return the statements that drop those relations. #}
{% macro drop_relations(query) %}
    {% for relation in get_query_rows(query) %}
        drop {{ relation.kind }} {{ quote_identifier(relation.schema_name) }}.{{ quote_identifier(relation.name) }};
        delete from intermediate.owned_relations
        where schema_name = {{ quote_literal(relation.schema_name) }} and name = {{ quote_literal(relation.name) }} and kind = '{{ relation.kind }}';
    {% endfor %}
{% endmacro %}

{# Return the models and seeds of `owner`, 'project' or 'user_model'. #}
{% macro list_relation_nodes(owner) %}
    {% set nodes = graph.nodes.values() | selectattr('resource_type', 'in', ['model', 'seed', 'snapshot']) %}
    {{ return(nodes | selectattr('fqn.1', 'eq' if owner == 'user_model' else 'ne', 'user') | list) }}
{% endmacro %}

{# Return a SQL list with the lowercase schema.name of each of `nodes`. #}
{% macro format_qualified_names(nodes) %}
    {% set names = [] %}
    {% for node in nodes if node.config.materialized != 'ephemeral' %}
        {% do names.append((node.schema ~ '.' ~ node.alias) | lower) %}
    {% endfor %}
    {{ return(format_string_list(names)) }}
{% endmacro %}
