with items as (
    select * from {{ select_stale_rows(ref('int_items')) }}
),

supplied as (
    select survey, domain, item_key, item_id, model, difficulty, steps, slope, guessing, scale_constant, 'supplied' as source
    from items
    where difficulty is not null
),

calibrated as (
    select
        survey,
        domain,
        item_key,
        item_id,
        fits.model,
        fits.difficulty,
        nullif(fits.steps, []) as steps,
        -- Estimated slopes are reported with the same scale constant as the anchor items.
        if(fits.model = 'pcm', 1, fits.slope / plans.scale_constant) as slope,
        fits.guessing,
        if(fits.model = 'pcm', 1, plans.scale_constant) as scale_constant,
        'calibrated' as source
    from items
    join {{ ref('int_calibrations') }} as fits using (survey, domain, item_id)
    join {{ ref('int_calibration_plans') }} as plans using (survey, domain)
    where items.difficulty is null
)

select * from supplied
union all
select * from calibrated
