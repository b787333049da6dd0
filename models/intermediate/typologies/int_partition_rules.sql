{{ config(materialized='plain_view') }}

select partition_key, typology, method, unnest(k_rules) as k_rule from {{ ref('int_partitions') }}
