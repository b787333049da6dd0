select survey, domain, booklet, item_id
from {{ ref('int_booklet_items') }}
join {{ ref('int_booklets') }} using (survey, domain_key, booklet_key)
join {{ ref('int_items') }} using (survey, item_key)
