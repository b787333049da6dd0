{{ config(materialized='table_macro', meta={'parameters': ['_survey', '_variable', 'bins := null', 'domains := null']}) }}

{% set spec = create_survey_spec(has_fixed_limits=true) %}

{% set result_sql %}
    with categories as materialized (
        {{ select_requested_categories('_survey', 'domains') }}
    ),

    student_values as (
        select student_key, class_key, unit, value
        from {{ spec.relations.members }} join {{ spec.relations.contrast_values }} using (survey, country, contrast_key)
    )

    select * from ({{ estimate_excess_percentages(select_stored_profiles('student_values', 'categories'), 'categories') }})
    order by domain, categorization, category, country, try_cast(value as double), value
{% endset %}

{{ build_survey_query(spec, result_sql, [
    check_domains('int_profile_categories', '_survey', 'domains'), check_latent_groups('_survey', '_variable', 'bins', 'domains')
]) }}
