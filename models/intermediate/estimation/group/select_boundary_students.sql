{{ config(materialized='table_macro', meta={'parameters': ['_bins', '_students', '_ties', '_crossings']}) }}

-- Linearisation moves a limit by a tiny step, and so over a single student. The students near the limit represent that one.
with ties_near_limits as (
    select
        sample_key,
        bin_value,
        unnest(range(greatest(ceil(low - 0.2)::bigint, 1), least(floor(high + 0.2)::bigint + 1, _bins::bigint))) as limit_index
    from query_table(_ties) where is_linearised
)

select * replace (hash(sample_key, class_key, bin_value, limit_index) as class_key), class_key as stored_class_key
from query_table(_students) join (select distinct sample_key, bin_value, limit_index from query_table(_crossings)) using (sample_key, bin_value)
union all
select
    * replace (hash(sample_key, limit_index) as class_key, unit / nullif(sum(unit) over (partition by sample_key, limit_index), 0) as unit),
    null
from query_table(_students) join ties_near_limits using (sample_key, bin_value)
