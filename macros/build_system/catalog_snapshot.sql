{# Return the statements that store the project's relations. While they still exist, `ilsa build` recreates no view. #}
{% macro record_catalog_snapshot() %}
    delete from intermediate.catalog_snapshot;
    insert into intermediate.catalog_snapshot
    select schema_name, name, kind, comment, getvariable('code_fingerprint')
    from intermediate.owned_relations where owner <> 'user_model'
{% endmacro %}
