{#
    Return the whole query of a regression's table macro, whose parameters include _outcome and _predictors. `function` is the SQL
    function that fits the model.
#}
{% macro build_regression_query(function) %}
    {% set spec = create_estimate_spec(
        variables='(%s || %s)' % (cast_to_list('_outcome'), cast_to_list('_predictors')), first_category_index=2,
        max_variable_count=get_max_term_count() + 1, key_columns=['term', 'label'], trailing_columns=['p_value'], is_joint=true
    ) %}
    {% set relations = spec.relations %}

    {% set statistic_sql %}
        select coefficients.*, label, any_value(
            case when statistic = 'coefficient' then {{ compute_p_value('estimate', 'se', 'degrees_of_freedom') }} end
        ) over (partition by group_key, term) as p_value
        from ({{ estimate_in_python(function, relations.members, relations.variables, design=relations) }}) as coefficients
        join {{ relations.groups }} as groups using (group_key)
        left join (select survey, country, variable_key || '=' || lower(value) as term_key, label from {{ relations.labels }}) as labels
            on labels.survey = groups.survey and labels.country = groups.country and term_key = regexp_replace(lower(term), '(=-?\d+)\.0+$', '\1')
    {% endset %}

    {% set outcome_check %}
        select case
            when len(outcomes) <> 1 then 'outcome must be exactly one variable name; got ' || len(outcomes) || '.'
            when list_contains({{ lowercase_list(cast_to_list('_predictors')) }}, lower(outcomes[1]))
                then 'The outcome ' || outcomes[1] || ' must not be among the predictors.'
        end
        from (select {{ to_name_list('_outcome') }} as outcomes)
    {% endset %}

    {{ build_estimate_query(spec, statistic_sql, [outcome_check, check_variables_in_every_survey(spec)]) }}
{% endmacro %}

{# Return MAX_TERMS of udfs/bindings/estimates.py, which also counts the categories of each predictor. #}
{% macro get_max_term_count() %}{{ return(200) }}{% endmacro %}

{# Return the check that every survey has every variable. A joint statistic would otherwise be a different one in each survey. #}
{% macro check_variables_in_every_survey(spec) %}
    {% set variables = spec.relations.variables %}
    select survey || ' has no ' || variable || '. Remove that survey from the relation.'
    from (select distinct survey from {{ variables }}) cross join (select distinct variable_index, variable from {{ variables }})
    anti join {{ variables }} using (survey, variable_index)
{% endmacro %}
