{{ config(meta={'batched_by': 'typology'}) }}

with members as (
    select typology, partition_key, student_key, cluster from {{ select_batch_rows(ref('int_cluster_members'), 'typology') }}
),

rules as (
    select * from {{ ref('int_partition_rules') }}
),

pairs as (
    select base.partition_key, base.k_rule, other.partition_key as other_key, other.method as reference
    from rules as base join rules as other using (typology, k_rule)
    where base.method <> other.method
),

method_counts as (
    select base.partition_key, other.partition_key as other_key, base.cluster, other.cluster::varchar as label, count(*) as n
    from members as base join members as other using (typology, student_key)
    group by all
),

variable_counts as (
    select partition_key, variable as reference, cluster, value as label, count(*) as n
    from members join {{ select_batch_rows(ref('int_typology_variables'), 'typology') }} using (typology, student_key)
    where is_reference and value is not null
    group by all
),

contingency_tables as (
    select partition_key, k_rule, reference, cluster, label, n from method_counts join pairs using (partition_key, other_key)
    union all
    select partition_key, k_rule, reference || if(reference in (select method from rules), ' (variable)', ''), cluster, label, n
    from variable_counts join rules using (partition_key)
),

agreement_indices as (
    select
        typology,
        method,
        k_rule,
        reference,
        sum(n)::bigint as n,
        labelling_agreement(list({'first': cluster::varchar, 'second': label, 'n': n})) as indices
    from contingency_tables join rules using (partition_key, k_rule)
    group by typology, method, k_rule, reference
    having count(distinct label) <= 2000
)

select * exclude (indices), unnest(indices, max_depth := 2) from agreement_indices
