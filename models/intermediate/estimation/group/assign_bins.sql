{{ config(materialized='table_macro', meta={'parameters': ['_bins', '_students', '_ties', '_boundary_students']}) }}

with tie_shares as (
    select sample_key, bin_value, bin, {{ compute_share_below('bin') }} - {{ compute_share_below('(bin - 1)') }} as share
    from (select *, unnest(range(greatest(floor(low)::bigint, 1), least(floor(high)::bigint + 1, _bins::bigint) + 1)) as bin from query_table(_ties))
)

select *, null::integer as bin, 1::double as share from query_table(_students) where bin_value is null
union all by name
select * replace (unit * share as unit, bin::integer as bin)
from query_table(_students) join tie_shares using (sample_key, bin_value) where share > 1e-9
union all by name
-- What a replicate moves below a limit is added to the lower bin and subtracted from the upper one.
select * exclude (stored_class_key, limit_index, side) replace (unit * (1 - 2 * side) as unit), (limit_index + side)::integer as bin, 0::double as share
from query_table(_boundary_students), range(2) as sides (side)
