select survey, domain_key, item_key, item_id, code_key, max_score, is_paper, score
from {{ select_stale_rows(ref('int_calibration_codes')) }}
semi join {{ ref('int_item_parameters') }} using (item_key)
