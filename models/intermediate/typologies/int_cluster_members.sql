{{ config(meta={'area': 'clustering'}) }}

with partitions as (
    select typology, student_keys, unnest(partitions, max_depth := 2)
    from {{ select_stale_rows(ref('int_typology_fits'), 'typology') }}
),

members as (
    select
        typology,
        {{ generate_surrogate_key('md5(typology)', 'method', 'k_rules[1]') }} as partition_key,
        unnest(student_keys) as student_key,
        unnest(clusters) as clusters_by_draw,
        unnest(memberships) as membership,
        unnest(stabilities) as stability
    from partitions
)

select members.*, clusters_by_draw[draw]::integer as cluster
from members join {{ ref('stg_typologies') }} using (typology)
