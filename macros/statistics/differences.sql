{# The test of a difference between estimates from independent samples. #}

{# One estimate's term in the denominator of the Welch-Satterthwaite degrees of freedom; 0 where its schools are unknown. #}
{% macro compute_welch_term(variance, school_count) -%}
    coalesce({{ variance }} * {{ variance }} / nullif({{ school_count }} - 1, 0), 0)
{%- endmacro %}

{#
    The p-value of `difference`. It is null if `variance` is zero, or is rounding error relative to `magnitude`.
    `welch_term` is the sum of compute_welch_term over the estimates.
#}
{% macro compute_difference_p_value(difference, variance, welch_term, magnitude) -%}
    case when {{ variance }} > pow(1e-10 * ({{ magnitude }}), 2) then
        {{ compute_p_value(difference, 'sqrt(%s)' % variance, "coalesce(pow(%s, 2) / nullif(%s, 0), 'inf')" % (variance, welch_term)) }}
    end
{%- endmacro %}
