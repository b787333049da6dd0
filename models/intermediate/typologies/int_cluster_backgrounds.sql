{{ config(meta={'batched_by': 'typology'}) }}

with variables as (
    select *, hash(variable) as variable_key from {{ select_batch_rows(ref('int_typology_variables'), 'typology') }} where describes
),

draws as not materialized (
    select * from ({{ select_cluster_draws() }}) join variables using (typology, student_key)
),

value_totals as (
    select partition_key, cluster, variable_key, value, class_key, draw, count(*) as n, sum(unit) as weight_sum
    from draws
    where not is_continuous
    group by partition_key, cluster, variable_key, value, class_key, draw
),

number_totals as (
    select partition_key, cluster, variable_key, class_key, draw, count(*) as n, sum(unit) as weight_sum, sum(unit * number) as number_sum
    from draws
    where is_continuous and number is not null
    group by partition_key, cluster, variable_key, class_key, draw
),

estimates as (
    select partition_key, cluster, variable_key, value, n, n_schools, percent, percent_se as se
    from ({{ estimate_shares('value_totals', ['partition_key', 'cluster', 'variable_key'], 'value') }})
    union all by name
    select partition_key, cluster, variable_key, n, n_schools, mean, mean_se as se
    from ({{ estimate_from_totals(
        'number_totals', ['partition_key', 'cluster', 'variable_key'], ['weight_sum', 'number_sum'], {'mean': 'number_sum / nullif(weight_sum, 0)'}
    ) }})
)

select
    typology,
    partition_key,
    cluster::integer as cluster,
    variable,
    value,
    estimates.n,
    estimates.n_schools,
    estimates.percent,
    mean,
    if(is_converged, se, null) as se
from estimates
join (select distinct variable_key, variable from variables) using (variable_key)
join {{ ref('int_cluster_sizes') }} using (partition_key, cluster)
join (select partition_key, is_converged from {{ ref('int_partitions') }}) using (partition_key)
