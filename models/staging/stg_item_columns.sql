select
    survey,
    layout_key,
    coding,
    {{ generate_surrogate_key('survey', 'upper(item_id)') }} as item_key,
    item_id,
    domain,
    label,
    value_labels
from {{ join_layout(source('raw', 'item_columns')) }}
