{{ config(meta={'batched_by': 'typology'}) }}

with class_totals as (
    select partition_key, cluster, class_key, draw, count(*) as n, sum(unit) as weight_sum
    from ({{ select_cluster_draws() }})
    group by partition_key, cluster, class_key, draw
),

shares as (
    {{ estimate_shares('class_totals', ['partition_key'], 'cluster') }}
),

assignments as (
    select
        any_value(typology) as typology,
        partition_key,
        cluster,
        count(*) as n,
        nullif(count(distinct school_key), 0) as n_schools,
        100 * sum(weight) / sum(sum(weight)) over (partition by partition_key) as percent_assigned
    from {{ select_batch_rows(ref('int_cluster_members'), 'typology') }} join {{ ref('int_students') }} using (student_key)
    group by partition_key, cluster
)

select
    assignments.*,
    percent,
    case when is_converged and {{ is_within_size_limits('assignments.n', 'assignments.n_schools') }} then percent_se end as percent_se
from assignments
join shares using (partition_key, cluster)
join (select partition_key, is_converged from {{ ref('int_partitions') }}) using (partition_key)
