{{ config(materialized='table_macro', meta={'parameters': ['_survey', '_variable', '_first', '_second', 'bins := null', 'domains := null']}) }}

{% set spec = create_survey_spec(has_fixed_limits=true) %}

{% set result_sql %}
    with categories as materialized (
        {{ select_requested_categories('_survey', 'domains') }}
    ),

    student_sides as (
        select student_key, class_key, unit, is_first as value from ({{ select_side_members(spec, '_first', '_second') }})
    ),

    class_totals as (
        select *, value as is_first from ({{ compute_excess_totals(select_stored_profiles('student_sides', 'categories')) }})
    ),

    gaps as (
        select
            *,
            case
                when is_unconverged or gap_se is null then null
                when is_unclustered then 100 * sqrt(
                    binomial_variance_first / pow(total_weight_first, 2) + binomial_variance_second / pow(total_weight_second, 2)
                )
                else gap_se
            end as se
        from ({{ estimate_gaps('class_totals', ['category_key', 'country'], 'excess', 100, ['binomial_variance', 'total_weight']) }})
        join categories using (category_key)
        {{ join_unconverged_profiles() }}
    ),

    tests as (
        select *, {{ compute_p_value('gap', 'se', 'degrees_of_freedom') }} as p_value from gaps
    )

    select survey, domain, categorization, category, country, n, n_first, n_second, n_schools, gap, se, p_value, q_value,
        q_value < alpha as is_significant
    from ({{ add_q_values('tests', 'domain, categorization') }})
    order by domain, categorization, category, country
{% endset %}

{{ build_survey_query(spec, result_sql, [
    check_domains('int_profile_categories', '_survey', 'domains'), check_sides(spec, '_first', '_second'),
    check_latent_groups('_survey', '_variable', 'bins', 'domains')
]) }}
