select
    survey,
    layout_key,
    coding,
    code_key,
    {{ generate_surrogate_key('survey', 'upper(item_id)') }} as item_key,
    code,
    status as declared_status
from {{ join_layout(source('raw', 'codes')) }}
