{{ config(meta={'area': 'clustering'}) }}
-- A partition serves both rules for k where they give the same number.

with partitions as (
    select typology, survey, scaling, unnest(partitions, max_depth := 2)
    from {{ select_stale_rows(ref('int_typology_fits'), 'typology') }}
)

select
    typology,
    {{ generate_surrogate_key('md5(typology)', 'method', 'k_rules[1]') }} as partition_key,
    partitions.* exclude (typology, survey, scaling, clusters, memberships, stabilities, converged),
    converged and is_converged as is_converged
from partitions join (select distinct survey, scaling, is_converged from {{ ref('int_scales') }}) using (survey, scaling)
