select typology, method, k_rule, cluster, domain, n, n_schools, percent, percent_se, percent_assigned, mean, sd, p10, p90, level
from {{ ref('int_cluster_profiles') }}
join {{ ref('int_cluster_sizes') }} using (typology, partition_key, cluster)
join {{ ref('int_partition_rules') }} using (typology, partition_key)
order by typology, method, k_rule, cluster, domain
