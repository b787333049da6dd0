{{ config(materialized='table_macro', meta={'parameters': ['_survey', '_variable', 'bins := null', 'domains := null']}) }}

{% set spec = create_survey_spec() %}
{% set relations = spec.relations %}

{% set result_sql %}
    with scales as materialized (
        {{ select_requested_scales('_survey', '_variable', 'domains') }}
    )

    select survey, scaling, domain, country, value, n, n_schools, mean, case when is_converged then mean_se end as se,
        sd, case when is_converged then sd_se end as sd_se, is_conditioned
    from ({{ estimate_means(
        select_domain_observations(relations.members, 'scales'), ['group_key', 'contrast_key', 'variable_index'], design=relations
    ) }})
    join {{ relations.groups }} using (group_key)
    join {{ relations.contrast_values }} using (survey, country, contrast_key)
    join scales using (survey, variable_index)
    order by scaling, domain, country, try_cast(value as double), value
{% endset %}

{{ build_survey_query(spec, result_sql, [check_domains('int_scales', '_survey', 'domains')]) }}
