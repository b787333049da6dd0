select survey, country, variable, value, labels.label as label
from {{ ref('int_value_labels') }} as labels join {{ ref('int_variables') }} using (survey, variable_key)
where differs_by_country
