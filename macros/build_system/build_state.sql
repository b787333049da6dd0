{# Return the statements that remove or reset the rows of intermediate.build_state that are no longer valid. #}
{% macro invalidate_build_state() %}
    -- Results that passed the tests of other code have not passed the current tests.
    update intermediate.build_state set is_tested = false where is_tested and code_fingerprint <> getvariable('code_fingerprint');
    -- The rows of a removed model would keep its area stale permanently.
    delete from intermediate.build_state
    where not list_contains({{ format_string_list(list_relation_nodes('project') | map(attribute='name')) }}, model);
    -- The post-hook of int_variables recreates a background view that was dropped.
    delete from intermediate.build_state
    where model = 'int_variables' and {{ format_background_view_name('key') }} not in (
        select name from intermediate.owned_relations where schema_name = 'main'
    )
{% endmacro %}

{#
    Return the statement that marks the results of the current code as tested. It has no effect if the warehouse stores
    user models and the dbt project lacks them (`has_user_models` is false), as it does under plain dbt.
#}
{% macro mark_results_tested(has_user_models) %}
    update intermediate.build_state set is_tested = true
    where not is_tested and code_fingerprint = getvariable('code_fingerprint')
        and ({{ has_user_models }} or not exists (from raw.models where path like '%.sql'));
{% endmacro %}
