{# What a result says about the scaling of its variables. #}

{# Return the `scaling` of a column in a relation by draw. Such a column may be an expression in any plausible values. #}
{% macro get_draws_scaling_name() -%}
    '(draws)'
{%- endmacro %}

{# Return whether a scale's latent regression had all of `names`. It is null for official values, whose `conditioned_on` is null. #}
{% macro is_conditioned(conditioned_on, names) -%}
    case when {{ conditioned_on }} is not null
        then list_has_all({{ lowercase_list(conditioned_on) }} || ['country', 'survey'], {{ lowercase_list(names) }})
    end
{%- endmacro %}
