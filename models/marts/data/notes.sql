select survey, topic, note from {{ ref('int_data_notes') }}
union all
select survey, topic, note from {{ ref('int_profile_notes') }}
union all
select survey, 'typologies', typology || ': ' || unnest(remarks) || '.' from {{ ref('int_typologies') }}
union all
select survey, 'scalings', scaling || ': ' || unnest(remarks) || '.' from {{ ref('int_scalings') }}
union all
select survey, 'variables', 'The codes of ' || {{ format_truncated_list('variable') }} || ' mean different things by country; see country_labels.'
from {{ ref('country_labels') }} group by survey
