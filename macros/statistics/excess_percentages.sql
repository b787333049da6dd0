{#
    Select the excess percentage of each category, country and value, with its tests.

    Args:
        profiles: A relation with the columns of select_stored_profiles.
        categories: The rows of int_profile_categories to report.
        unconverged: A relation of domain_key and country that get no standard error. The default is int_unconverged_profiles.
        excluded_groups: A relation of domain_key, country and value that are neither reported nor tested.
#}
{% macro estimate_excess_percentages(profiles, categories, unconverged=none, excluded_groups=none) %}
    with class_totals as (
        {{ compute_excess_totals(profiles) }}
    ),

    estimates as (
        {{ estimate_from_totals(
            'class_totals',
            ['category_key', 'country', 'value'],
            ['weight_sum', 'excess'],
            {'ep': '100 * excess / nullif(weight_sum, 0)'},
            unreplicated_sums=['observed', 'expected', 'binomial_variance', 'total_weight'],
        ) }}
    ),

    excess_percentages as (
        select
            * replace (observed::bigint as observed),
            case
                when is_unconverged or ep_se is null then null
                when is_unclustered then 100 * sqrt(binomial_variance) / total_weight
                else ep_se
            end as se,
            100 * (observed - expected) / n as ep_unweighted,
            case when is_unconverged is null then pow(observed - expected, 2) * n / nullif(expected * (n - expected), 0) end as chi_square
        from estimates join {{ categories }} using (category_key) {{ join_unconverged_profiles(unconverged) }}
        {% if excluded_groups %} anti join {{ excluded_groups }} using (domain_key, country, value) {% endif %}
    ),

    tests as (
        select *, {{ compute_p_value('ep', 'se', 'degrees_of_freedom') }} as p_value from excess_percentages
    )

    select
        survey,
        domain,
        categorization,
        category,
        country,
        value,
        n,
        n_schools,
        observed,
        expected,
        ep,
        se,
        p_value,
        q_value,
        q_value < alpha as is_significant,
        ep_unweighted,
        chi_square,
        {{ compute_normal_tail('sqrt(chi_square)') }} as chi_square_p,
        model,
        parameter_source
    from ({{ add_q_values('tests', 'survey, domain, categorization') }})
{% endmacro %}

{# Return a join by domain_key and country that adds is_unconverged, which is true or null. #}
{% macro join_unconverged_profiles(unconverged=none) -%}
    left join (select domain_key, country, true as is_unconverged from {{ unconverged or ref('int_unconverged_profiles') }}) using (domain_key, country)
{%- endmacro %}

{# Return the stored profiles in `categories` of the students in `groups`, a relation of student_key, class_key, unit and value. #}
{% macro select_stored_profiles(groups, categories) %}
    (
        select category_key, value, class_key, 1 as draw, unit, observed, expected, p_plus
        from {{ ref('int_student_profiles') }}
        semi join {{ categories }} using (category_key)
        join {{ groups }} using (student_key)
    )
{% endmacro %}

{# Select the sums of `profiles` per category, value, class and draw. #}
{% macro compute_excess_totals(profiles) %}
    select
        category_key,
        value,
        class_key,
        draw,
        count(*) as n,
        sum(unit) as weight_sum,
        sum(unit) as total_weight,
        sum(unit * (is_plus::integer - p_plus)) as excess,
        count(*) filter (where is_plus) as observed,
        sum(p_plus) as expected,
        sum(unit * unit * p_plus * (1 - p_plus)) as binomial_variance
    from (select *, {{ is_plus() }} as is_plus from {{ profiles }})
    group by category_key, value, class_key, draw
{% endmacro %}

{# Return whether the column observed exceeds expected by more than rounding error. #}
{% macro is_plus() -%}
    observed > expected + 1e-9
{%- endmacro %}
