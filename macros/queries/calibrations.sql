{#
    Calibrate the stale domains, and select one row per item with survey, domain and the fields that calibrate_items
    returns.

    condition  A predicate on int_calibration_plans that selects the domains.
#}
{% macro select_calibrations(condition) %}
    with plans as (
        select * from {{ select_stale_rows(ref('int_calibration_plans')) }} where {{ condition }}
    ),

    pools as (
        select survey, domain, {{ select_item_pool() }} as pool
        from {{ ref('int_items') }} semi join {{ ref('int_calibration_codes') }} using (item_key)
        group by survey, domain
    ),

    samples as (
        select
            survey,
            list({'student_key': student_key, 'country': country, 'weight': weight, 'code_keys': code_keys}) as students
        from {{ select_stale_rows(ref('int_responses')) }}
        semi join plans using (survey)
        join {{ ref('int_students') }} using (survey, student_key)
        group by survey
    ),

    fits as (
        select survey, domain, calibrate_items(pool, codes, students, model) as calibration
        from plans
        join pools using (survey, domain)
        join ({{ select_code_lists(ref('int_calibration_codes')) }}) on domain_key = {{ generate_surrogate_key('survey', 'domain') }}
        join samples using (survey)
    )

    select survey, domain, unnest(calibration, max_depth := 2) from fits
{% endmacro %}
