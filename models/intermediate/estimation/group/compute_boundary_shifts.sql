{{ config(materialized='table_macro', meta={'parameters': ['_bins', '_students', '_ties', '_crossings', '_boundary_students']}) }}

select class_key, block_key
    {% for slot in get_replicate_slots() %}, share_change_{{ slot }} * (factor + coalesce(shift_{{ slot }}, 0)) as shift_{{ slot }} {% endfor %}
from (select distinct class_key, stored_class_key, sample_key, bin_value, limit_index from query_table(_boundary_students))
join query_table(_crossings) using (sample_key, bin_value, limit_index)
join (select class_key as stored_class_key, factor from {{ ref('int_replicate_classes') }}) using (stored_class_key)
left join (select class_key as stored_class_key, block_key, columns('^shift_') from {{ ref('int_replicate_shifts') }})
    using (stored_class_key, block_key)

union all

select hash(sample_key, limit_index), block_key
    {% for slot in get_replicate_slots() %}, sum(shift_{{ slot }} * unit * (limit_index / _bins - {{ compute_share_below('limit_index') }})) {% endfor %}
from query_table(_students)
join (select *, unnest(range(1, _bins::bigint)) as limit_index from query_table(_ties) where is_linearised) using (sample_key, bin_value)
join {{ ref('int_replicate_shifts') }} using (class_key)
group by sample_key, limit_index, block_key
