{{ config(materialized='table_macro', meta={'parameters': ['_students', '_variables', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{% set spec = create_estimate_spec(variables='_variables') %}
{% set relations = spec.relations %}

{% set statistic_sql %}
    -- Students with a null in a grouping column are not in the base of the shares, and have no share themselves.
    with group_means as materialized (
        {{ estimate_means(
            select_observations(relations.members, relations.variables, ['is_grouped']), ['group_key', 'variable_index', 'is_grouped'],
            design=relations, base_keys=['survey', 'country', 'variable_index', 'is_grouped']
        ) }}
    )

    select * exclude (is_grouped) from ({{ unpivot_statistics('group_means', ['mean', 'sd', 'percent_of_students']) }})
    where is_grouped or statistic <> 'percent_of_students'
    union all by name
    -- A group without students has a share of 0.
    select group_key, variable_index, 'percent_of_students' as statistic, 2 as position, 0 as estimate, 0 as n, case when has_se then 0 end as se
    from (from {{ relations.groups }} where is_grouped)
    join (
        select survey, country, variable_index, count(percent_of_students_se) > 0 as has_se
        from group_means join {{ relations.groups }} using (group_key, is_grouped) where is_grouped group by all
    ) using (survey, country)
    anti join group_means using (group_key, variable_index)
{% endset %}

{{ build_estimate_query(spec, statistic_sql) }}
