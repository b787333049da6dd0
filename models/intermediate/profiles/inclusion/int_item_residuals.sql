{{ config(meta={'batched_by': 'country'}) }}

with students as (
    select included.*, student_key as row_key, class_key as group_key, unit as weight
    from {{ select_batch_rows(ref('int_included_students'), 'country') }} as included
    anti join {{ ref('int_self_calibrated') }} using (domain_key, country)
    join {{ ref('int_students') }} using (student_key)
),

class_totals as (
    select domain_key, item_key, group_key as class_key, 1 as draw, n, weights, residuals
    from ({{ call_profile_function('item_residual_totals', 'students') }})
),

estimates as (
    {{ estimate_from_totals('class_totals', ['domain_key', 'item_key', 'country'], ['weights', 'residuals'], {'residual': 'residuals / nullif(weights, 0)'}) }}
)

select survey, domain, item_id, country, n, n_schools, residual, if(is_unconverged, null, residual_se) as se
from estimates
join {{ ref('int_items') }} using (item_key)
{{ join_unconverged_profiles() }}
