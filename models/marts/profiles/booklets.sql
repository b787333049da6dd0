select survey, domain, booklet, is_adaptive, n_items, n_students, is_long_enough
from {{ ref('int_booklets') }} join {{ ref('int_domain_models') }} using (survey, domain_key)
order by survey, domain, try_cast(booklet as double), booklet
