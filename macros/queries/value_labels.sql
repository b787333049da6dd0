{#
    Select survey, country, variable_key, value and label for the value labels of stored variables.

    names  An expression for a list of variable names, in any letter case.
#}
{% macro select_value_labels(names) %}
    select survey, country, variable_key, entry.key as value, entry.value as label
    from (
        select survey, variable_key, unnest(map_entries(value_labels::json::map(varchar, varchar))) as entry
        from {{ ref('int_variables') }} where list_contains({{ lowercase_list(names) }}, variable_key)
    )
    join (select survey, country from {{ ref('int_countries') }}) using (survey)
    union all
    select survey, country, variable_key, value, label
    from {{ ref('int_value_labels') }} where differs_by_country and list_contains({{ lowercase_list(names) }}, variable_key)
{% endmacro %}
