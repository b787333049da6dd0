{#
    For the table macros whose parameters are _survey, a _variable to group by, bins and domains. They share the first three
    stages of the estimate macros, and have result columns of their own.
#}

{% macro create_survey_spec(has_fixed_limits=false) %}
    {{ return(create_estimate_spec(students='_survey', contrast='_variable', is_survey=true, is_contrast_binned=true, has_fixed_limits=has_fixed_limits)) }}
{% endmacro %}

{# Return the whole query of such a macro. `result_sql` selects its result, and `checks` are as in build_estimate_query. #}
{% macro build_survey_query(spec, result_sql, checks) %}
    with
    {{ resolve_inputs(spec) }},
    {{ validate_inputs(spec, checks) }},
    {{ group_students(spec) }}
    {{ select_checked_rows(result_sql, spec.relations.validation) }}
{% endmacro %}

{# Return the check that the model `model_name`, int_scales or int_profile_categories, has the survey and all of `domains`. #}
{% macro check_domains(model_name, survey, domains) %}
    {% set cause = {
        'int_scales': 'plausible values and no scaling',
        'int_profile_categories': 'profiles, which need responses and a categorization of the items',
    }[model_name] %}
    select case
        when valid_domains is null then {{ survey }} || {{ quote_literal(' has no ' ~ cause ~ ', or they are not built. `ilsa status` says which.') }}
        when not list_has_all(valid_domains, {{ domains }}::varchar[]) or len({{ domains }}::varchar[]) = 0
            then 'domains must be a list of these: ' || array_to_string(valid_domains, ', ') || '.'
        {% if model_name == 'int_scales' %}
            when {{ domains }} is null and not has_main_domain
                then {{ survey }} || ' has no main domain. Pass domains with any of these: ' || array_to_string(valid_domains, ', ') || '.'
        {% endif %}
    end
    from (
        select list_sort(list(distinct domain)) as valid_domains {{ ', bool_or(is_main) as has_main_domain' if model_name == 'int_scales' }}
        from {{ ref(model_name) }} where survey = lower({{ survey }})
    )
{% endmacro %}

{# Select the scales in `domains` as variables, with is_conditioned on `variable`. The default is the main domains of every scaling. #}
{% macro select_requested_scales(survey, variable, domains) %}
    select *, scale_key as variable_index, {{ is_conditioned('conditioned_on', '[%s]' % variable) }} as is_conditioned
    from {{ ref('int_scales') }}
    where survey = lower({{ survey }}) and coalesce(list_contains({{ domains }}::varchar[], domain), is_main)
{% endmacro %}

{# Select the rows of int_profile_categories in `domains`, or in all domains if that is null. #}
{% macro select_requested_categories(survey, domains) %}
    select * from {{ ref('int_profile_categories') }}
    where survey = lower({{ survey }}) and coalesce(list_contains({{ domains }}::varchar[], domain), true)
{% endmacro %}

{#
    Return the check that the stored profiles are valid for the groups of `variable`. Under a model other than pcm they are valid
    only for groups that had their own latent mean.
#}
{% macro check_latent_groups(survey, variable, bins, domains) %}
    select case
        when model = 'pcm' or lower({{ variable }}) in ('country', 'survey') then null
        when not list_contains({{ lowercase_list('group_by') }}, lower({{ variable }}))
            then 'The ' || domain || ' items of ' || survey || ' are ' || model || ', so a group needs its own latent '
                || 'distribution. Add ' || {{ variable }} || ' to the setting profiles.group_by and build again, or use profile_analysis.'
        when list_contains({{ lowercase_list('in_quartiles') }}, lower({{ variable }})) and coalesce({{ bins }}::integer not in (1, 2, 4), true)
            then 'Under ' || model || ', profiles.group_by gives ' || {{ variable }} || ' a latent mean per quartile. Use bins := 4 or bins := 2.'
    end
    from ({{ select_requested_categories(survey, domains) }})
{% endmacro %}
