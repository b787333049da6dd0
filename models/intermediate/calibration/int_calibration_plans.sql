with domains as (
    select
        survey,
        domain,
        count(*) filter (difficulty is null) as n_to_calibrate,
        max(list_position(['pcm', 'gpcm', '3pl'], model)) as supplied_family,
        coalesce(max(scale_constant), 1) as scale_constant
    from {{ select_stale_rows(ref('int_items')) }}
    semi join {{ ref('int_calibration_codes') }} using (item_key)
    group by survey, domain
)

select
    survey,
    domain,
    n_to_calibrate,
    scale_constant,
    coalesce(
        nullif(model, 'auto'),
        ['pcm', 'gpcm', '3pl'][coalesce(supplied_family, max(supplied_family) over (partition by survey))],
        item_model,
        if(n_to_calibrate = 0, 'pcm', 'auto')
    ) as model
from domains
join {{ ref('stg_surveys') }} using (survey)
join {{ ref('stg_profile_settings') }} using (survey)
