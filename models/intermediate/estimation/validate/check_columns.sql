{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_students', '_names', '_variables')}) }}

{% set spec = get_stage_spec() %}

{# For a name that is neither a column nor a usable domain, the message says what it is, or lists similar names and labels. #}
{% set unknown_name_check %}
    with unknown_names as materialized (
        from query_table(_names)
        where column_name is null and (is_grouping or variable_index not in (select variable_index from query_table(_variables)))
    ),

    valid_names as (
        from (
            select survey, variable, label, null as scaling from {{ ref('int_variables') }}
            union all
            select survey, domain, null, scaling from {{ ref('int_scales') }}
        )
        semi join (select distinct survey from query_table(_students)) using (survey)
    ),

    candidates as (
        select
            name,
            variable,
            label,
            scaling,
            lower(variable) = lower(name) as is_same,
            {{ is_similar_name('lower(variable)', 'lower(name)') }} as is_similar,
            regexp_matches(lower(label), '(^|[^\pL])' || regexp_escape(lower(name))) as is_in_label
        from unknown_names, valid_names
    )

    select case
        when bool_or(is_same and scaling is not null) then case
            when is_grouping
                then name || ' is a domain, and has several values for each student. Use levels, or join plausible_values for a row per draw.'
            else name || ' is a domain of the scaling(s) '
                || array_to_string(list_sort(list(distinct scaling) filter (where is_same and scaling is not null)), ', ')
                || '. Name one with scaling := ''...''.'
        end
        when bool_or(is_same) then 'The survey has the variable ' || name || ', but the relation has no such column.'
        else concat(
            'There is no variable ', name, '.',
            ' The nearest known name is ' || coalesce(min(variable) filter (where is_similar), suggestion) || '.',
            ' It is in the label of ' || array_to_string(list_transform(
                list_sort(list(distinct {'size': length(label), 'text': variable || ' (' || label || ')'}) filter (where is_in_label))[:4],
                lambda candidate: candidate.text
            ), ', ') || '.',
            ' The view variables lists all',
            case when not is_grouping
                then '; the domains are ' || array_to_string(list_sort(list(distinct variable) filter (where scaling is not null)), ', ')
            end,
            '.'
        )
    end
    from unknown_names left join candidates using (name)
    group by name, is_grouping, suggestion
{% endset %}

{% set type_check %}
    select case
        when {{ is_number_type('column_type') }} then null
        when is_binned then 'bins needs a numeric column, but '
        when variable_index is not null and not coalesce(variable_index >= {{ spec.first_category_index }} and {{ is_category_type('column_type') }}, false)
            then 'The variable must be numeric, but '
    end || column_name || ' is ' || case when {{ is_category_type('column_type') }} then 'text' else 'of the type ' || column_type end || '.'
    from query_table(_names)
{% endset %}

{% set empty_column_check %}
    select 'The column ' || name || ' is null for every student of the relation.' from query_table(_names) where value_count = 0
{% endset %}

{% set infinite_value_check %}
    select 'The column ' || name || ' contains ' || count(*) || ' infinite value(s). Replace them with null.'
    from (
        select numbers, bin_value from query_table(_students)
        where {{ spec.bins }} is not null and isinf(bin_value)
            or spec_variables is not null and (list_contains(numbers, 'inf'::double) or list_contains(numbers, '-inf'::double))
    ), query_table(_names)
    where isinf(case when is_binned then bin_value else numbers[variable_index] end)
    group by name
{% endset %}

{% set group_count_check %}
    select {{ format_group_count_error("array_to_string(%s, ' with ')" % spec.group_columns, 'count(*)') }}
    from (select distinct survey, country, grouping_values from query_table(_students) where {{ spec.group_by }} is not null)
    group by survey, country
    having count(*) > {{ get_max_group_count() }}
{% endset %}

{{ select_first_error([unknown_name_check, type_check, empty_column_check, infinite_value_check, group_count_check]) }}
