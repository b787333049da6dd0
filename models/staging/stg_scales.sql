select survey, kind, layout_key, domain, publisher, label, first_position, n_draws
from {{ join_layout(source('raw', 'scales')) }}
