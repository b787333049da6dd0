{{ config(meta={'batched_by': 'country'}) }}

with variables as (
    {{ select_scale_variables() }}
),

group_members as (
    {{ select_country_members('variables') }}
)

select survey, domain, country, shares.* exclude (group_key, variable_index)
from ({{ estimate_level_shares('group_members', 'variables', ref('link_errors')) }}) as shares
join (select distinct group_key, country from group_members) using (group_key)
join variables using (variable_index)
