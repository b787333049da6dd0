{{ config(materialized='table_macro', meta={'parameters': ['_members']}) }}

with observed_groups as materialized (
    select distinct survey, country, grouping_values, group_bin as bin, is_grouped from query_table(_members)
),

survey_groups as (
    from (select distinct survey, grouping_values, bin, is_grouped from observed_groups)
    qualify count(*) over (partition by survey) <= {{ get_max_group_count() }}
)

select *, {{ generate_group_key('bin') }} as group_key
from (
    from observed_groups
    union
    select survey, country, grouping_values, bin, is_grouped
    from survey_groups join (select distinct survey, country from observed_groups) using (survey)
)
