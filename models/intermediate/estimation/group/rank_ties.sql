{{ config(materialized='table_macro', meta={'parameters': ['_bins', '_students']}) }}

select sample_key, bin_value, weight, is_linearised, high - weight * bins_per_weight as low, high
from (
    select
        *,
        _bins / nullif(sum(weight) over (partition by sample_key), 0) as bins_per_weight,
        bins_per_weight * sum(weight) over (partition by sample_key order by bin_value) as high
    from (
        select sample_key, bin_value, sum(weight) as weight, bool_and({{ is_linearised() }}) as is_linearised
        from query_table(_students) where bin_value is not null
        group by all
    )
)
