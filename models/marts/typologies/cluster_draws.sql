select
    typology,
    method,
    k_rule,
    survey,
    country,
    student_id,
    generate_subscripts(clusters_by_draw, 1)::integer as draw,
    unnest(clusters_by_draw)::integer as cluster
from {{ ref('int_cluster_members') }}
join {{ ref('int_partition_rules') }} using (typology, partition_key)
join {{ ref('int_students') }} using (student_key)
