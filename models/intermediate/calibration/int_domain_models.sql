select
    survey,
    domain,
    {{ generate_surrogate_key('survey', 'domain') }} as domain_key,
    ['pcm', 'gpcm', '3pl'][max(list_position(['pcm', 'gpcm', '3pl'], model))] as model,
    if(min(source) = max(source), min(source), 'mixed') as parameter_source
from {{ select_stale_rows(ref('int_item_parameters')) }}
semi join {{ ref('int_calibration_codes') }} using (item_key)
group by survey, domain
