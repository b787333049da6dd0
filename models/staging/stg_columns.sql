select survey, file_name, position + 1 as position, variable, {{ generate_surrogate_key('survey', 'upper(variable)') }} as item_key, used_as, reason
from {{ source('raw', 'columns') }}
