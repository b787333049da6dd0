{{ config(meta={'batched_by': 'typology'}) }}

with students as (
    select
        typology,
        student_key,
        if(weighted, weight, 1) as weight,
        unnest(students.domains) as domain,
        unnest(draws)[draw] as x
    from {{ select_batch_rows(ref('int_typology_students'), 'typology') }} as students
    join {{ ref('stg_typologies') }} using (typology)
    where draws is not null
),

summaries as (
    select
        any_value(typology) as typology,
        partition_key,
        cluster,
        domain,
        sum(weight * x) / nullif(sum(weight), 0) as mean,
        sqrt(abs(sum(weight * x * x) / nullif(sum(weight), 0) - mean * mean)) as sd,
        weighted_percentiles(list({'weight': weight, 'draws': [x]}), [10, 90]) as percentiles
    from {{ select_batch_rows(ref('int_cluster_members'), 'typology') }} join students using (typology, student_key)
    group by partition_key, cluster, domain
),

-- Clusters are numbered from 1 without gaps, so a benchmark cluster's number is not its level. The level is computed from a
-- score in the cluster (the 10th percentile).
levels as (
    select partition_key, cluster, {{ assign_competency_level('percentiles[1].value') }} as level
    from summaries
    semi join (from {{ ref('int_partitions') }} where method = 'benchmark') using (partition_key)
    join (select typology, survey, fitted_domains[1] as domain from {{ ref('int_typologies') }}) using (typology, domain)
    join {{ ref('int_level_cuts') }} using (survey, domain)
)

select summaries.* exclude (percentiles), percentiles[1].value as p10, percentiles[2].value as p90, level
from summaries left join levels using (partition_key, cluster)
