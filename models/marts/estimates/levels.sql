{{ config(materialized='table_macro', meta={'parameters': ['_students', '_domains', 'group_by := null', 'bins := null']}) }}

{% set spec = create_estimate_spec(variables='_domains', key_columns=['level', 'label'], trailing_columns=['link_shifts']) %}
{% set relations = spec.relations %}

{% set links %}
    (from {{ ref('link_errors') }} semi join (select study, year as from_year from {{ ref('int_surveys') }}) using (study, from_year))
{% endset %}

{% set statistic_sql %}
    {{ unpivot_level_shares('(%s)' % estimate_level_shares(relations.members, relations.variables, links, design=relations)) }}
{% endset %}

{% set cuts_check %}
    select any_value(variable) || ' has no levels in ' || {{ format_truncated_list('variables.survey') }}
        || '. Levels need a domain with official plausible values, and the cuts of its study.'
    from {{ relations.variables }} as variables left join {{ ref('int_level_cuts') }} using (scale_key)
    group by variable_index having count(cuts) = 0
{% endset %}

{{ build_estimate_query(spec, statistic_sql, [cuts_check]) }}
