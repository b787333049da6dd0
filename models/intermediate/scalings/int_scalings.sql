with uncategorized_items as (
    select scaling, [count(*) || ' items have no category, and are left out'] as item_warnings
    from {{ ref('int_scaling_items') }}
    where dimension is null
    group by scaling
),

unconverged_anchors as (
    select distinct scaling, ['its anchors come from a calibration that did not converge, so it has no standard errors'] as anchor_warnings
    from {{ ref('int_scaling_items') }}
    semi join (from {{ ref('int_calibrations') }} where not converged) using (survey, domain)
    where difficulty is not null and dimension is not null
)

select
    * exclude (student_keys, draws, item_warnings, anchor_warnings) replace (list_concat(remarks, item_warnings, anchor_warnings) as remarks),
    len(student_keys) as n_students,
    converged and anchor_warnings is null as is_converged
from {{ select_stale_rows(ref('int_scaling_fits'), 'scaling') }} left join uncategorized_items using (scaling) left join unconverged_anchors using (scaling)
