{{ config(materialized='table_macro', meta={'parameters': ['_survey', '_variable', '_first', '_second', 'bins := null', 'domains := null']}) }}

{% set spec = create_survey_spec() %}

{% set result_sql %}
    with scales as materialized (
        {{ select_requested_scales('_survey', '_variable', 'domains') }}
    )

    select survey, scaling, domain, country, n, n_first, n_second, n_schools, gap, case when is_converged then gap_se end as se,
        case when is_converged then p_value end as p_value, is_conditioned
    from ({{ estimate_mean_gaps(spec, 'scales', '_first', '_second') }})
    join {{ spec.relations.groups }} using (group_key)
    join scales using (survey, variable_index)
    order by scaling, domain, country
{% endset %}

{{ build_survey_query(spec, result_sql, [check_domains('int_scales', '_survey', 'domains'), check_sides(spec, '_first', '_second')]) }}
